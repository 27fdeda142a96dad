import pytest

from bench.cards.suites import SuiteCard
from bench.core.errors import BadInput
from bench.datasets import strip_sim
from bench.datasets.loading import load_detection_data, load_named_or_path
from tests.support import layouts

CSU_STEEL = SuiteCard(
    name="csu_steel",
    title="",
    dataset="csu_steel",
    simulator="strip_sim",
    focus_class="roll_mark",
    models=["fpn"],
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "home"))
    monkeypatch.setattr(strip_sim, "load", lambda profile, *_: f"simulated at {profile}")
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def test_the_simulator_stands_in_only_without_real_data(home, pictures):
    assert load_detection_data(CSU_STEEL, None, "smoke") == "simulated at smoke"
    layouts.labelimg_voc(home / "csu_steel", pictures)
    data = load_detection_data(CSU_STEEL, None, "smoke")
    assert (data.name, data.simulated) == ("csu_steel", False)
    assert load_detection_data(CSU_STEEL, "strip_sim", "quick") == "simulated at quick"


@pytest.mark.parametrize("data", ["no/such/folder", "csu_stel", "", "csu_steel"])
def test_a_wrong_path_is_an_error(data):
    with pytest.raises(BadInput):
        load_detection_data(CSU_STEEL, data, "smoke")


@pytest.mark.parametrize("make", [lambda path: path.mkdir(), lambda path: path.symlink_to("unmounted")])
def test_an_empty_folder_or_broken_link_is_no_reason_to_simulate(make, home):
    make(home / "csu_steel")
    with pytest.raises(BadInput, match="csu_steel"):
        load_detection_data(CSU_STEEL, None, "smoke")


def test_holders_spellings_become_the_papers_classes(pictures, root):
    spellings = [
        "Roll Mark",
        "elastic-deformation",
        "Waves",
        "inclusions",
        "Oxide scale",
        "scratches",
        "Walzmarke",
    ]
    for index, picture in enumerate(pictures):
        picture.boxes = [(spellings[index % 7], 1, 1, 9, 9)]
    layouts.labelme(root, pictures)
    layouts.write(root / "dataset.toml", '[classes]\nroll_mark = ["walzmarke"]')
    classes = load_detection_data(CSU_STEEL, str(root), "smoke").classes
    assert classes == ("elastic_deformation", "inclusion", "oxide_scale", "roll_mark", "scratch", "wave")


def test_missing_data_names_the_command():
    with pytest.raises(BadInput, match="bench data fetch neu_det"):
        load_detection_data(SuiteCard(name="n", title="", dataset="neu_det", models=["fpn"]), None, "quick")
    with pytest.raises(BadInput, match="--data PATH"):
        load_detection_data(SuiteCard(name="custom", title="", models=["fpn"]), None, "quick")


def test_a_card_outside_the_data_names_it(pictures, root, tmp_path, monkeypatch):
    layouts.plain_csv(root, pictures)
    card = layouts.write(
        tmp_path / "project/datasets/line2.toml", f"path = '../../{root.name}'\nignore = ['Scratch']"
    )
    monkeypatch.chdir(tmp_path / "project")
    for data in map(load_named_or_path, ("line2", str(card))):
        assert (data.name, data.classes) == ("line2", ("inclusion", "roll_mark"))


def test_a_folder_named_like_a_data_set_is_used_or_called_ambiguous(home, pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layouts.labelimg_voc(tmp_path / "csu_steel", pictures)
    assert load_detection_data(CSU_STEEL, "csu_steel", "smoke").train[0].path.parent == tmp_path / "csu_steel"
    layouts.labelimg_voc(home / "csu_steel", pictures)
    assert load_detection_data(CSU_STEEL, None, "smoke").train[0].path.parent == home / "csu_steel"
    with pytest.raises(BadInput, match="both a folder here and a named data set"):
        load_detection_data(CSU_STEEL, "csu_steel", "smoke")
