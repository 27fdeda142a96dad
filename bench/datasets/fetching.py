"""Getting a named data set: the whole of it, checked, or nothing."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import pooch
from filelock import FileLock
from requests import RequestException

from bench.cards.datasets import DatasetCard, Download
from bench.core.errors import BadInput
from bench.datasets.archives import MOST_BYTES, unpack
from bench.datasets.locating import home_of, is_present
from bench.datasets.progress import progress_bar
from bench.datasets.published_copy import checksum

RETRIES = 3


def source_of(card: DatasetCard) -> Download:
    if not card.source:
        raise BadInput(
            f"{card.name} has no download. Put your copy in {home_of(card)}, or give it with --data."
        )
    return card.source


def fetch(card: DatasetCard, origin: str | None = None) -> bool:
    """`origin` is a mirror's URL or a local archive. False if a faithful copy was there already."""
    source, home = source_of(card), home_of(card)
    if _is_there(card, source):
        return False
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(home.parent / f".{home.name}.lock"):
        if _is_there(card, source):
            return False
        # Beside its home, so that the last step is one rename.
        with tempfile.TemporaryDirectory(prefix=f".{home.name}-", dir=home.parent) as scratch:
            origin = origin or source.url
            archive, draft = Path(origin).expanduser(), Path(scratch) / "data"
            if origin.lower().startswith(("http://", "https://")):
                archive = _download(origin, Path(scratch))
            elif not archive.is_file():
                raise BadInput(f"{origin} is neither an http(s) URL nor an archive on this machine.")
            unpack(archive, origin, source, draft)
            if (found := checksum(draft, source)) != source.checksum:
                raise BadInput(
                    f"The files in {origin} are not those of {card.name}: their checksum is {found}, "
                    f"not {source.checksum}. Nothing was kept."
                )
            draft.replace(home)
    return True


def _is_there(card: DatasetCard, source: Download) -> bool:
    home = home_of(card)
    if not is_present(card) or (home.is_dir() and not any(home.iterdir())):
        return False
    if checksum(home, source) != source.checksum:
        raise BadInput(
            f"{home} exists, but differs from the published {card.name}. Move it away to fetch anew."
        )
    return True


def _download(url: str, folder: Path) -> Path:
    pooch.get_logger().setLevel("WARNING")
    store = pooch.Pooch(folder, "", {"archive": None}, {"archive": url}, retry_if_failed=RETRIES)

    def update(_: int) -> None:
        # pooch counts a short chunk as a whole one, so the size is taken from the disk.
        size = sum(file.stat().st_size for file in folder.iterdir())
        if max(size, bar.total) > MOST_BYTES:
            raise BadInput(f"{url} is larger than the limit of {MOST_BYTES >> 30} GB.")
        progress(size, bar.total or None)

    bar = SimpleNamespace(update=update, reset=lambda: None, close=lambda: None)
    try:
        with progress_bar("Downloading", of_bytes=True) as progress:
            return Path(store.fetch("archive", downloader=pooch.HTTPDownloader(bar, 1 << 18, timeout=60)))
    except (RequestException, ValueError) as error:
        answer = getattr(error, "response", None)
        cause = "the connection failed" if answer is None else f"HTTP {answer.status_code} {answer.reason}"
        raise BadInput(
            f"{url} could not be downloaded in {1 + RETRIES} tries: {cause} ({type(error).__name__}). Give a "
            "mirror, or an archive that you downloaded elsewhere, with --from."
        ) from None
