"""Times steel-bench and the stock frameworks on the same work: python -m tests.perf [--json] [CASE...]

Each side runs alone in a new process, so that neither gets the other's patches or allocator settings.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

# A case's module, and what its functions `ours` and `peer` are given besides the options.
CASES = {
    "train_scfpn": ("scfpn", "train"),
    "train_yolo": ("yolo", "train"),
    "predict_scfpn_wide": ("scfpn", "wide"),
    "predict_yolo_wide": ("yolo", "wide"),
    "predict_yolo_small": ("yolo", "small"),
    "predict_periodic": ("periodic", "strip"),
    "fit_patchcore": ("patchcore", None),
    "score": ("score", None),
}


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.perf", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--fp32", action="store_true", help="also time our side in fp32")
    parser.add_argument("--int8", action="store_true", help="also time our predictions in int8")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown case {', '.join(unknown)}")
    return options


def in_new_process(case, side, options, folder):
    command = [sys.executable, "-m", "tests.perf", case, "--device", options.device, "--side", side]
    command += ["--folder", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{case} ({side}) failed:\n{done.stderr[-3000:]}")
    return json.loads((Path(folder) / "side.json").read_text())


def measure(case, options):
    """By side: the `seconds` for a step, an image or a file, and a prediction's runtime and accuracy."""
    if case == "score":
        seconds = import_module("tests.perf.score").measure()
        return {side: {"seconds": value} for side, value in zip(("ours", "peer"), seconds, strict=True)}
    # The peer comes first, since our outputs are compared with its own.
    sides = ["peer", "ours"] + ["ours_fp32"] * options.fp32
    if case.startswith("predict") and options.device == "cpu":
        sides += ["ours_int8"] * options.int8 + ["peer_openvino"] * case.startswith("predict_yolo")
    with tempfile.TemporaryDirectory() as folder:
        return {side: in_new_process(case, side, options, folder) for side in sides}


def time_one_side(options):
    side, _, options.precision = options.side.partition("_")
    options.notes = {}
    if side == "ours":
        import_module("bench.runtimes.machine")  # before PyTorch, as in a worker
    module, work = CASES[options.cases[0]]
    seconds = getattr(import_module(f"tests.perf.{module}"), side)(work, options)
    (options.folder / "side.json").write_text(json.dumps({"seconds": seconds} | options.notes))


def ratios_of(seconds):
    """Each of our sides against the peer, and ours against the peer's OpenVINO export."""
    ours = [side for side in seconds if side.startswith("ours")]
    ratios = {side.replace("ours", "ratio"): seconds["peer"] / seconds[side] for side in ours}
    if "peer_openvino" in seconds:
        ratios["ratio_to_openvino"] = seconds["peer_openvino"] / seconds["ours"]
    return ratios


def described(side, found):
    forms = {
        "runtime": "{}",
        "map50": "mAP50 {:.1%}",
        "output_error": "untrained, outputs {:.1%} off the peer's",
    }
    notes = ", ".join(form.format(found[key]) for key, form in forms.items() if key in found)
    return f"{side} {found['seconds'] * 1000:.1f} ms" + f" ({notes})" * bool(notes)


def main():
    options = parse()
    if options.side:
        time_one_side(options)
        return
    rows = []
    for case in options.cases or CASES:
        if case == "fit_patchcore" and not find_spec("anomalib"):
            print(f"{case} is skipped: its peer needs pip install '.[anomalib]'", file=sys.stderr)
            continue
        sides = measure(case, options)
        seconds = {side: found["seconds"] for side, found in sides.items()}
        ratios = ratios_of(seconds)
        rows.append({"case": case} | seconds | ratios | {"sides": sides})
        cells = [described(side, found) for side, found in sides.items()]
        cells += [described("passed over:", one) for one in sides["ours"].get("passed_over", ())]
        cells += [f"{name} {value:.2f}" for name, value in ratios.items()]
        print(f"{case:20}", "   ".join(cells), file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()
