"""`--grid` and `--train-share`, from the command to the table."""

import pytest

from bench.core.assignments import parse_grid
from bench.datasets.splits.train_share import share_of
from bench.records.schema import Evaluation
from bench.records.store import write_record
from tests.support.boxes import sample
from tests.support.coco_files import bench, bench_json, refusal
from tests.support.made_up_runs import detector_run
from tests.support.report_tables import lines, tables


def test_one_card_one_command_and_one_report_give_an_ablation(project):
    (project.folder / "adapters/mine.toml").write_text('extends = "toy"\nsettings.steps = 8\n')

    assert project.run("--models", "toy,mine", "--grid", "mine.rate=0,0.3").exit_code == 0

    (table,) = tables(project.results, "ablation")
    base, still, faster = lines(table)
    assert [(line["setting_steps"].text, line["setting_rate"].text) for line in lines(table)] == [
        ("12", "0.2"),
        ("8", "0"),
        ("8", "0.3"),
    ]
    assert "base" in base["model"].tags and "chosen" not in still["model"].tags
    assert still["difference"].value == pytest.approx(still["test"].value - base["test"].value)
    compared = bench_json("compare", "mine:rate=0.3", "mine:rate=0,steps=8", "--suite", "spots")
    assert compared["delta"] == pytest.approx(faster["test"].value - still["test"].value) != 0
    assert "rate=0.3" in refusal("compare", "mine:rate=0.4", "toy", "--suite", "spots")
    latex = bench("report", "--latex", "--table", "ablation").stdout
    assert latex.count(r"\begin{table}") == 1 and r"\label{tab:ablation-spots-squares-quick}" in latex


def test_validation_chooses_the_row_of_a_grid_that_is_ranked(tmp_path):
    for rate, skill, validation in ((1, 0.9, 0.5), (2, 0.2, 0.6)):
        run = detector_run(tmp_path, "fpn", skill, overrides={"rate": rate}, grid=["rate"])
        run.record.evaluations["val"] = Evaluation(metrics={"map50": validation})
        write_record(run.record, run.folder)

    rows = bench_json("report", "--results", tmp_path)

    assert [(row["overrides"]["rate"], row["chosen"], row["rank"]) for row in rows] == [
        (1, False, None),
        (2, True, 1),
    ]


def test_a_share_of_the_labels_is_a_marked_row_on_the_same_board(project):
    project.run("--train-share", "0.25,1")

    few, whole = project.records()
    assert (few.dataset.counts["train"], few.overrides, few.protocol) == (
        3,
        {"train_share": 0.25},
        whole.protocol,
    )
    assert few.command.endswith("--train-share 0.25") and few.losses != whole.losses


@pytest.mark.parametrize(
    ("options", "steps"), [([], 9), (["--set", "steps=5"], 5), (["--set", "epochs=1"], 3)]
)
def test_of_epochs_and_steps_the_one_that_was_set_last_counts(project, options, steps):
    (project.folder / "adapters/mine.toml").write_text(
        'extends = "fpn"\nsettings = { epochs = 3, batch_size = 4 }'
    )

    listed = project.run("--models", "mine", "--dry-run", *options).stdout

    assert listed.splitlines()[-1].split()[:4] == ["mine", "seed", "0", str(steps)]


def test_shares_are_nested_and_keep_every_class():
    samples = [sample(f"{n}.png", [(0, 0, 9, 9)] * (n < 60), [int(n < 2)] * (n < 60)) for n in range(100)]

    tenth, half = share_of(samples, 0.1), share_of(samples, 0.5)

    assert set(tenth) < set(half) and (len(tenth), len(half)) == (11, 50)
    assert {tuple(one.labels) for one in tenth} == {(), (0,), (1,)}


def test_a_grids_values_may_be_lists_and_text():
    assert parse_grid(["a=1e-3, 2", "b=[8, 16],[8]", 'c=iou,"x,y"']) == {
        "a": [0.001, 2],
        "b": [[8, 16], [8]],
        "c": ["iou", "x,y"],
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--grid", "rate="], "a value for each key"),
        (["--grid", "rat=1,2"], "Did you mean 'rate'"),
        (["--grid", "rate=1,fast"], "takes a number"),
        (["--grid", "rate=1,2", "--set", "toy.rate=3"], "both --set and --grid"),
        (["--train-share", "10"], "up to 1"),
        (["--train-share", "10%"], "such as 0.1"),
    ],
)
def test_bad_input_trains_nothing(project, options, message):
    assert message in refusal(*project.arguments(*options))
    assert not project.notes()
