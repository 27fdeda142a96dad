"""Data cards: what the files of a data set cannot say for themselves."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationInfo, field_validator

from bench.cards.toml import read_card
from bench.core.errors import BadInput, unknown
from bench.core.folders import shipped
from bench.core.text import name_key

CARD_FILE = "dataset.toml"
Format = Literal["voc", "coco", "yolo", "labelme", "csv", "cvat", "label_studio", "deeppcb", "mask"]
Positive = Annotated[float, Field(gt=0)]


class Download(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str
    """Of a zip or tar archive."""
    take: dict[str, str]
    """Folders and files of the archive, and where each goes in the data set's folder."""
    patterns: list[str] = ["*"]
    """Only files whose names fit one of these are taken and checked."""
    checksum: str
    """Of the files that are taken, not of the archive, whose bytes a host may change."""


class DatasetCard(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str
    title: str = ""
    description: str = ""
    credit: str = ""
    terms: str = ""
    note: str = ""
    """Shown with the scores."""
    has_boxes: bool = True
    source: Download | None = None
    content: str | None = None
    """The content hash of a faithful copy."""

    extends: str | None = None
    """One of our named sets, whose files and keys this card has unless it gives its own."""
    path: Path | None = None
    format: Format | None = None
    split: Path | None = None
    classes: dict[str, list[str]] = {}
    """Each class's name, and its other spellings in the labels."""
    ignore: list[str] = []
    """Classes whose boxes are left out."""
    group: str | None = None
    """A pattern that finds the coil, and perhaps the frame number, in an image's path."""
    mm_per_pixel: tuple[Positive, Positive] | None = None
    """Along the strip, then across it."""
    window: tuple[float, float] | None = None
    grey: bool = False
    """Read colour images as grey."""
    unlabelled: Literal["clean", "skip"] | None = None
    first_pixel: Literal[0, 1] | None = None
    """Where the coordinates in VOC and CSV labels start."""
    run_order: Literal["columns", "rows"] | None = None
    """The way in which a table's run lengths go through the image."""

    _written: tuple[Path, dict[str, Any]] | None = PrivateAttr(None)

    @property
    def written(self) -> tuple[Path, dict[str, Any]] | None:
        """The user's own card, and the keys that it sets."""
        return self._written

    @property
    def meanings(self) -> dict[str, str]:
        """The class of each spelling under [classes], by its `name_key`."""
        return {name_key(s): name for name, aliases in self.classes.items() for s in (name, *aliases)}

    @property
    def ignored(self) -> set[str]:
        return set(map(name_key, self.ignore))

    @property
    def class_numbers(self) -> dict[int, str]:
        return {int(s): name for name, aliases in self.classes.items() for s in aliases if s.isdecimal()}

    @field_validator("path", "split")
    @classmethod
    def _beside_card(cls, path: Path, info: ValidationInfo) -> Path:
        return (info.context or {}).get("folder", Path()) / path.expanduser()

    @field_validator("format", "unlabelled", "run_order", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("mm_per_pixel", mode="before")
    @classmethod
    def _square_pixels(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else (value, value)

    @field_validator("classes", mode="before")
    @classmethod
    def _no_stray_keys(cls, classes: Any) -> Any:
        """In TOML, every key below [classes] belongs to it. A class may well be named `split` or `note`."""
        for key, value in classes.items() if isinstance(classes, dict) else ():
            spellings = isinstance(value, list) and all(isinstance(entry, str) for entry in value)
            if key.lower() == "ignore" or (key in cls.model_fields and not spellings):
                raise ValueError(
                    f"`{key}` stands below [classes], where it is read as a class. Move it above"
                )
        return classes

    @field_validator("classes")
    @classmethod
    def _one_meaning_each(cls, classes: dict[str, list[str]]) -> dict[str, list[str]]:
        meanings: dict[str, str] = {}
        for name, aliases in classes.items():
            for spelling in (name, *aliases):
                if (first := meanings.setdefault(name_key(spelling), name)) != name:
                    raise ValueError(f"'{spelling}' stands for both '{first}' and '{name}'")
        return classes

    @field_validator("group")
    @classmethod
    def _pattern(cls, pattern: str) -> str:
        try:
            names = re.compile(pattern).groupindex.keys()
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from None
        if names - {"coil", "frame"} or names == {"frame"}:
            raise ValueError("its named parts must be (?P<coil>...) and, if wanted, (?P<frame>...)")
        return pattern

    @field_validator("window")
    @classmethod
    def _rising(cls, window: tuple[float, float]) -> tuple[float, float]:
        if window[0] >= window[1]:
            raise ValueError("the intensity that becomes black must be below the one that becomes white")
        return window

    def over(self, base: DatasetCard) -> DatasetCard:
        """`base` with every key that this card sets. Aliases add up, and this card's win."""
        own = {key: getattr(self, key) for key in self.model_fields_set - {"name"}}
        taken = self.meanings
        classes = {
            name: [alias for alias in aliases if name_key(alias) not in taken]
            for name, aliases in base.classes.items()
            if name in self.classes or name_key(name) not in taken
        }
        for name, aliases in self.classes.items():
            classes[name] = classes.get(name, []) + aliases
        card = base.model_copy(update=own | {"classes": classes})
        card._written = self._written or base._written
        return card


def dataset_card(path: Path, name: str | None = None) -> DatasetCard:
    card = read_card(path, DatasetCard, name=name or path.stem)
    if not path.is_relative_to(shipped("datasets")):
        card._written = path, card.model_dump(exclude_unset=True)
    if card.extends is None:
        return card
    if card.extends not in (ours := shipped_card_files()):
        raise BadInput(f"{path}: {unknown('data set', card.extends, ours)}")
    base = dataset_card(ours[card.extends])
    return card.over(base).model_copy(update={"name": card.name, "extends": base.extends or base.name})


def shipped_card_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("datasets").glob("*.toml"))}


def dataset_card_files() -> dict[str, Path]:
    """Ours, then those in the working directory's `datasets`, which win."""
    return shipped_card_files() | {path.stem: path for path in sorted(Path.cwd().glob("datasets/*.toml"))}


def dataset_cards() -> dict[str, DatasetCard]:
    return {name: dataset_card(path) for name, path in sorted(dataset_card_files().items())}
