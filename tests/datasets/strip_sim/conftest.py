import pytest

from bench.datasets.strip_sim.coil import Coil
from bench.datasets.strip_sim.recipe import FROZEN


@pytest.fixture(scope="package")
def coil():
    return Coil(FROZEN, "val", 0, 7)


@pytest.fixture(scope="package")
def frames(coil):
    return [coil.frame(number) for number in range(coil.frames)]
