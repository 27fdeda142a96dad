import io
import shutil
import tarfile
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from bench.cards.datasets import Download
from bench.cli import app
from bench.datasets import archives, fetching
from tests.support.layouts import write

FILES = {"repo-abc/IMAGES/a.jpg": b"a" * 999, "repo-abc/More/b.jpg": b"b", "repo-abc/IMAGES/run.sh": b"x"}
TAKE = {"IMAGES": "IMAGES", "More": "IMAGES"}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def server(monkeypatch):
    dotted = {name.replace("repo-abc", "repo.-abc"): data for name, data in FILES.items()}
    answers = dict.fromkeys(("/good.zip", "/cut.zip", "/cut-once.zip", "/chunked.zip"), zipped(FILES))
    answers |= {"/page.zip": b"<html>", "/repo./archive/abc.zip": zipped(dotted)}
    asked = Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked[self.path] += 1
            body = answers.get(self.path, b"")
            self.send_response(200 if body else 404)
            if "chunked" in self.path:
                self.send_header("Transfer-Encoding", "chunked")
                body = b"".join(b"1\r\n%c\r\n" % byte for byte in body) + b"0\r\n\r\n"
            else:
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            cut = self.path == "/cut.zip" or (self.path == "/cut-once.zip" and asked[self.path] == 1)
            self.wfile.write(body[:100] if cut else body)

        def log_message(self, *_):
            pass

    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def home(tmp_path, monkeypatch, server):
    write(tmp_path / "faithful/IMAGES/a.jpg", "a" * 999)
    write(tmp_path / "faithful/IMAGES/b.jpg", "b")
    checksum = fetching.checksum(tmp_path / "faithful", Download(url="", take=TAKE, checksum=""))
    source = f'url = "{server}/good.zip"\npatterns = ["*.jpg"]\nchecksum = "{checksum}"'
    take = 'take = { IMAGES = "IMAGES", More = "IMAGES" }'
    write(tmp_path / "datasets/tiny.toml", f'terms = "Research only."\n[source]\n{source}\n{take}')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "home"))
    return tmp_path / "home"


def fetch(*options):
    return CliRunner().invoke(app, ["data", "fetch", "tiny", *map(str, options)])


def contents(home):
    return sorted(path.relative_to(home).as_posix() for path in home.rglob("*") if path.suffix != ".lock")


def test_fetch_shows_the_terms_takes_what_is_wanted_and_does_not_repeat(home, server):
    result = fetch()
    assert (result.exit_code, "Research only." in result.output) == (0, True)
    assert contents(home) == ["tiny", "tiny/IMAGES", "tiny/IMAGES/a.jpg", "tiny/IMAGES/b.jpg"]
    assert "Already here" in fetch("--from", f"{server}/absent.zip").output


@pytest.mark.parametrize(
    ("file", "cause"),
    [("absent.zip", "HTTP 404"), ("cut.zip", "connection failed"), ("page.zip", "not a zip or tar")],
)
def test_a_failed_download_leaves_nothing(file, cause, home, server):
    result = fetch("--from", f"{server}/{file}")
    assert (result.exit_code, cause in result.output, contents(home)) == (2, True, [])


def test_a_packed_copy_stands_in(home, tmp_path):
    assert fetch("--from", shutil.make_archive("copy", "gztar", tmp_path, "faithful")).exit_code == 0
    assert (home / "tiny/IMAGES/b.jpg").read_text() == "b"


@pytest.mark.parametrize(
    ("extra", "cause"),
    [({"repo-abc/More/b.jpg": b"other"}, "checksum"), ({"r/IMAGES/../../../../out.jpg": b"x"}, "leads out")],
)
def test_a_wrong_archive_leaves_nothing(extra, cause, home, tmp_path):
    (tmp_path / "wrong.zip").write_bytes(zipped(FILES | extra))
    result = fetch("--from", "wrong.zip")
    assert (result.exit_code, cause in result.output, contents(home)) == (2, True, [])
    assert not list(tmp_path.rglob("out.jpg"))


def test_links_in_an_archive_are_not_made(home, tmp_path):
    link = tarfile.TarInfo("IMAGES")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open("links.tar", "w") as archive:
        archive.addfile(link)
        archive.add(tmp_path / "faithful/IMAGES", "IMAGES")
    assert fetch("--from", "links.tar").exit_code == 0
    assert not (home / "tiny/IMAGES").is_symlink() and not (tmp_path / "a.jpg").exists()


@pytest.mark.parametrize("file", ["cut-once.zip", "chunked.zip", "repo./archive/abc.zip"])
def test_a_broken_connection_small_chunks_and_a_name_that_ends_in_a_dot(file, home, server, monkeypatch):
    monkeypatch.setattr(fetching, "MOST_BYTES", 2000)
    assert fetch("--from", f"{server}/{file}").exit_code == 0
    assert contents(home) == ["tiny", "tiny/IMAGES", "tiny/IMAGES/a.jpg", "tiny/IMAGES/b.jpg"]


@pytest.mark.parametrize(
    ("module", "file", "cause"),
    [
        (fetching, "good.zip", "is larger"),
        (fetching, "chunked.zip", "is larger"),
        (archives, "good.zip", "unpacks to"),
    ],
)
def test_the_size_limits(module, file, cause, home, server, monkeypatch):
    monkeypatch.setattr(module, "MOST_BYTES", 500)
    assert cause in fetch("--from", f"{server}/{file}").output
    assert contents(home) == []


def test_a_users_own_folder_is_never_replaced(home):
    write(home / "tiny/IMAGES/mine.jpg", "mine")
    assert fetch().exit_code == 2
    assert contents(home) == ["tiny", "tiny/IMAGES", "tiny/IMAGES/mine.jpg"]
