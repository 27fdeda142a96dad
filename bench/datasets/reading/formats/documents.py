"""Parsing JSON, XML and YAML as data only, with errors that name the line."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from bench.core.errors import BadInput
from bench.core.text import read_text

MOST_YAML_BYTES = 1 << 20
DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")


def parse_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except RecursionError, ValueError:
        raise BadInput(f"{path}: the JSON is nested too deeply, or has a number that is too long.") from None


def parse_xml(path: Path, content: bytes) -> ElementTree.Element:
    try:
        # The parser knows no encoding with several bytes to a letter, such as GBK or Shift JIS.
        declared = DECLARED_ENCODING.match(content)
        text = content.decode(declared[1].decode()).encode() if declared else content
        if b"<!ENTITY" in text.replace(b"\0", b""):
            raise BadInput(f"{path}: the XML declares entities, which label files have no use for.")
        root = ElementTree.fromstring(
            text.strip().decode() if declared else text if b"\0" in text else text.strip()
        )
    except ElementTree.ParseError as error:
        cause = str(error).partition(":")[0]
        hint = (
            " Its encoding must be UTF-8 or declared, with & written as &amp;."
            if "invalid token" in cause
            else ""
        )
        raise BadInput(f"{path}, line {error.position[0]}: not valid XML ({cause}).{hint}") from None
    except (ValueError, LookupError) as error:
        raise BadInput(
            f"{path}: it is not in the encoding that it declares ({error}). Save it as UTF-8."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def parse_yaml(path: Path) -> dict[str, Any]:
    """Every value stays text, so a class named `no` or `01` keeps its name, and no tag is acted on."""
    text = read_text(path)
    if len(text) > MOST_YAML_BYTES:
        raise BadInput(f"{path}: the file is larger than the limit of {MOST_YAML_BYTES >> 20} MB for YAML.")
    try:
        content = yaml.load(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInput(f"{path}, line {line}: not valid YAML ({error.problem}).") from None
    except yaml.YAMLError, RecursionError:
        raise BadInput(f"{path}: not valid YAML, or nested too deeply.") from None
    return {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
