"""From a name or a path to a data set's files and its card."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from bench.cards.datasets import CARD_FILE, DatasetCard, dataset_card, dataset_card_files, shipped_card_files
from bench.core.errors import BadInput, unknown
from bench.core.folders import data_home, shipped
from bench.core.tables import TABLE_SUFFIXES
from bench.datasets.reading.formats.documents import parse_yaml
from bench.datasets.reading.listing import ARCHIVE_SUFFIXES, Listing, list_files, stem, suffix
from bench.datasets.splits.part_names import is_split_table, list_part

SIMULATOR = "strip_sim"
LABEL_FILES = (".json", ".xml", *TABLE_SUFFIXES)
YAML_FILES = (".yaml", ".yml")
GC10_NAME = re.compile(r"(?:[0-9a-f]{8}-)?img_0\d_[0-9A-Za-z]{5,}_\d{5}(?!\d)")


@dataclass(frozen=True)
class Location:
    path: Path
    """A folder, or the one label file or data.yaml to use."""
    card: DatasetCard


def named_card(name: str) -> DatasetCard:
    files = dataset_card_files()
    if name not in files:
        raise unknown("data set", name, files)
    return dataset_card(files[name])


def shipped_card(name: str) -> DatasetCard | None:
    """Only one of ours, whatever the name holds and whatever lies in the working directory."""
    files = shipped_card_files()
    return dataset_card(files[name]) if name in files else None


def with_extensions(card: DatasetCard) -> list[DatasetCard]:
    """The card, then those of ours that give its files another split."""
    ours = map(dataset_card, shipped_card_files().values())
    return [card, *(other for other in ours if other.extends == card.name)]


def home_of(card: DatasetCard) -> Path:
    return card.path or data_home() / (card.extends or card.name)


def is_present(card: DatasetCard) -> bool:
    """A broken link is present: it must be an error, not a reason to use something else."""
    return home_of(card).exists() or home_of(card).is_symlink()


def is_frozen(card: DatasetCard) -> bool:
    """Whether the card's split is one of ours, which outranks any that comes with a copy of the data."""
    return card.split is not None and card.split.is_relative_to(shipped("datasets"))


def named_folder(name: str) -> Path:
    card = named_card(name)
    folder = home_of(card)
    if is_present(card) or card.path:
        return _existing(folder)
    if card.source:
        raise BadInput(f"The data set {name} is not in {folder}. Get it with: bench data fetch {name}")
    raise BadInput(f"The data set {name} has no download. Put your copy in {folder}, or give it with --data.")


def locate_named(name: str) -> Location:
    return _with_card(named_folder(name), named_card(name))


def locate_copy(source: str | None, dataset: str | None) -> Location:
    """The data at `source`, which may be a copy of the named `dataset`, or else that set itself."""
    base = named_card(dataset) if dataset and dataset in dataset_card_files() else None
    if source is not None:
        return locate(source, base)
    return locate_named(base.name) if base else locate(dataset or "")


def locate(name_or_path: str, base: DatasetCard | None = None) -> Location:
    """`base` is the card of the data set that the path is a copy of."""
    path = Path(name_or_path).expanduser()
    if name_or_path in dataset_card_files():
        card = named_card(name_or_path)
        if not path.is_dir():
            return locate_named(name_or_path)
        if home_of(card).exists() and not home_of(card).samefile(path):
            raise BadInput(
                f"{path} is both a folder here and a named data set. Give ./{path} or {home_of(card)}."
            )
        return _with_card(path, card)
    if not name_or_path.strip():
        raise BadInput("The path of the data is empty.")
    if not path.exists() and re.fullmatch(r"[\w-]+", name_or_path):
        if (data_home() / name_or_path).is_dir():
            return _with_card(data_home() / name_or_path, base)
        raise BadInput(
            f"The path {path} does not exist. {unknown('data set', name_or_path, dataset_card_files())}"
        )
    if suffix(_existing(path).name) == ".toml" and path.is_file():
        own = dataset_card(path, path.resolve().parent.name if path.name.lower() == CARD_FILE else None)
        return Location(_existing(own.path or path.parent), own.over(base) if base else own)
    return _with_card(path, base)


def list_location(location: Location) -> Listing:
    path = location.path
    listing = list_files(path) if path.is_dir() else _around_file(path)
    if not listing.images:
        archive = next(
            (file for file in sorted(listing.root.iterdir()) if suffix(file.name) in ARCHIVE_SUFFIXES), None
        )
        hint = f" Unpack {archive.name} first." if archive else ""
        if location.card.source and not archive:
            hint = f" Get them with: bench data fetch {location.card.name}"
        raise BadInput(f"{listing.root} holds no JPEG, PNG, BMP or TIFF images.{hint}")
    use_path(listing, location.card.written and location.card.written[0], "card")
    return listing


def use_path(listing: Listing, path: Path | None, purpose: str) -> None:
    """Notes the use of a file, if it lies in the data."""
    if path and (file := path.parent.resolve() / path.name).is_relative_to(root := listing.root.resolve()):
        listing.use(file.relative_to(root).as_posix(), purpose)


def recognised_card(card: DatasetCard, listing: Listing) -> DatasetCard:
    """GC10-DET's card applies itself: a split that did not know its file names would leak its coils."""
    gc10 = named_card("gc10_det")
    labels = [stem(file) for file in listing.ending(".xml")] or [stem(image) for image in listing.images]
    if card.name == gc10.name or 2 * sum(bool(GC10_NAME.match(name)) for name in labels) <= len(labels):
        return card
    return card.over(gc10).model_copy(update={"name": card.name})


def _existing(path: Path) -> Path:
    if not path.exists():
        raise BadInput(f"The data path {path} does not exist.")
    return path


def _with_card(path: Path, base: DatasetCard | None) -> Location:
    folder = path if path.is_dir() else path.parent
    name = folder.resolve().name or "data"
    own_file = _card_in(folder)
    if not own_file and path.is_file() and suffix(path.name) in LABEL_FILES + YAML_FILES:
        own_file = _card_in(_around_file(path).root)
    own = dataset_card(own_file, name) if own_file else DatasetCard(name=name)
    card = own.over(base) if base else own
    if path.is_file():
        return Location(path, card.model_copy(update={"path": path}))
    return Location(_existing(own.path or path), card)


def _card_in(folder: Path) -> Path | None:
    try:
        return next((file for file in folder.iterdir() if file.name.lower() == CARD_FILE), None)
    except OSError as error:
        raise BadInput(f"{folder}: the folder cannot be read ({error.strerror}).") from None


def _around_file(path: Path) -> Listing:
    """The images are beside the file or, as with annotations/train.json, one folder up."""
    kind = suffix(path.name)
    if kind in ARCHIVE_SUFFIXES:
        raise BadInput(f"{path} is an archive. Unpack it, and give the folder.")
    if kind not in LABEL_FILES + YAML_FILES:
        raise BadInput(
            f"{path} is not a folder, a card, a data.yaml, or a JSON, XML, CSV or Excel file of labels."
        )
    path = path.absolute()
    listing = list_files(path.parent)
    if not listing.images:
        stated = parse_yaml(path).get("path") if kind in YAML_FILES else None
        elsewhere = path.parent / stated if isinstance(stated, str) else None
        listing = list_files(elsewhere if elsewhere and elsewhere.is_dir() else path.parent.parent)
    inside = path.is_relative_to(listing.root) and ".." not in listing.root.parts
    chosen = path.relative_to(listing.root).as_posix() if inside else path.as_posix()
    kept = (".txt",) if kind in YAML_FILES else ()
    beside = [f for f in listing.others if suffix(f) in kept or is_split_table(f) or list_part(f)]
    return replace(listing, others=sorted({chosen, *beside}))
