"""The training, validation and test strips of one source. Each set is built only when it is asked for."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.cards.datasets import DatasetCard
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.core.images import decode
from bench.core.sequences import AIMS, TESTS, Strips
from bench.datasets.locating import SIMULATOR, locate
from bench.datasets.reading.listing import list_files
from bench.datasets.strip_sim import tiles
from bench.datasets.strips.catalogue import catalogue, identify
from bench.datasets.strips.compose import compose
from bench.datasets.strips.declared import as_declared
from bench.datasets.strips.folders import LAYOUT, STRIP_ROLES, TILE_ROLES, Picture, find_pictures
from bench.datasets.strips.photographed import PhotographedTiles
from bench.datasets.strips.pool import TileSource, build_pool, seeded
from bench.datasets.strips.ready_made import read_strips
from bench.datasets.strips.recipe import RECIPES, VERSION, StripRecipe
from bench.datasets.strips.simulated import SimulatedTiles

MARKED_TRAINING_NEGATIVES = 0.8
"""The other negatives of the aperiodic training set are clean, as most of a mill's strips are."""


@dataclass(frozen=True, eq=False)
class StripData:
    name: str
    content: str
    """A hash of the pictures (or the simulator's version) and of the recipe."""
    recipe: StripRecipe
    tiles: TileSource | None
    ready_made: Sequence[Picture] = ()
    remarks: Sequence[str] = ()
    deep: bool = False
    """Whether its pictures have more than 8 bits, as the first one does."""
    lazy: bool = False
    """For showing a few strips: only their tiles are drawn."""

    @property
    def simulated(self) -> bool:
        return isinstance(self.tiles, SimulatedTiles)

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(AIMS) if self.tiles else ("original",)

    def is_composed(self, variant: str) -> bool:
        return variant != "original" or not self.ready_made

    def train(self, variant: str) -> Strips:
        if not self.is_composed(variant):
            return self._read("train")
        count = self.recipe.original if variant == "original" else self.recipe.amplified
        marked_negatives = MARKED_TRAINING_NEGATIVES if variant == "aperiodic" else 0.0
        return self._compose("train", variant, count, marked_negatives)

    def val(self, variant: str) -> Strips:
        return self._held_out("val", AIMS[variant], self.recipe.val)

    def tests(self) -> dict[str, Strips]:
        names = TESTS if self.tiles else ("paper",)
        return {name: self._held_out("test", name, self.recipe.test) for name in names}

    def _held_out(self, split: str, test: str, count: int) -> Strips:
        if test == "paper" and self.ready_made:
            return self._read(split)
        return self._compose(split, test, count, marked_negatives=float(test == "aperiodic"))

    def _read(self, split: str) -> Strips:
        return read_strips([each for each in self.ready_made if each.split == split], self.recipe.tile_size)

    def _compose(self, split: str, kind: str, count: int, marked_negatives: float) -> Strips:
        if self.tiles is None:
            raise BadInput(
                f"{self.name} has no folders `marks` and `backgrounds` to compose {kind} strips from."
            )
        families = self.recipe.train_families if split == "train" else self.recipe.held_out_families
        pool = build_pool(
            self.tiles,
            self.content,
            split,
            families,
            self.recipe.tile_size,
            kind == "strong_scale",
            self.lazy,
        )
        return compose(seeded("strips", split, kind), pool, count, marked_negatives)


def load_strip_data(data: str | None, profile: str) -> StripData:
    """`data` is a data set's name or a folder. Without it, the simulator draws the tiles."""
    recipe = RECIPES[profile]
    if data is None or data == SIMULATOR:
        content = hash_value([VERSION, asdict(recipe), SIMULATOR, tiles.VERSION])
        return StripData(SIMULATOR, content, recipe, SimulatedTiles())
    location = locate(data)
    if not location.path.is_dir():
        raise BadInput(f"{location.path} is a file, but the periodic suite needs {LAYOUT}.")
    return _load_folder(location.card, location.path, recipe)


def _load_folder(card: DatasetCard, folder: Path, recipe: StripRecipe) -> StripData:
    in_folders, unused = find_pictures(folder)
    found, remarks = as_declared(in_folders, list_files(folder), card)
    pictures = catalogue(found)
    of_tiles = [picture for picture in pictures if picture.role in TILE_ROLES]
    if any(picture.role == "marks" and not picture.batch for picture in found):
        remarks.append("The marks' batches are guessed from near-duplicates, so one may span splits.")
    if copies := len(found) - len(pictures):
        remarks.append(f"Exact copies left out: {copies:,}.")
    if unused:
        remarks.append(
            f"Images in other folders, not used: {unused.total():,} ({', '.join(sorted(unused)[:5])})."
        )
    return StripData(
        name=card.name,
        content=hash_value([asdict(recipe), identify(found)]),
        recipe=recipe,
        tiles=PhotographedTiles(of_tiles) if of_tiles else None,
        ready_made=[picture for picture in pictures if picture.role in STRIP_ROLES],
        remarks=remarks,
        deep=decode(pictures[0].path).pixels.dtype != "uint8",
    )
