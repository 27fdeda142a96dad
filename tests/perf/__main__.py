"""Times steel-bench and the stock frameworks on the same work: python -m tests.perf [--json] [CASE...]

Each side runs alone in a new process, so that neither gets the other's patches or allocator settings.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

# A case's module, and what its functions `ours` and `peer` are given besides the options.
CASES = {
    "train_scfpn": ("scfpn", "train"),
    "train_yolo": ("yolo", "train"),
    "predict_scfpn_wide": ("scfpn", "wide"),
    "predict_yolo_wide": ("yolo", "wide"),
    "predict_yolo_small": ("yolo", "small"),
    "predict_periodic": ("periodic", "strip"),
    "score": ("score", None),
}


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.perf", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--fp32", action="store_true", help="hold our side to the peer's precision on a CPU")
    parser.add_argument("--openvino-peer", action="store_true", help="YOLO's peer is Ultralytics' own export")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown case {', '.join(unknown)}")
    return options


def in_new_process(case, side, options, folder):
    flags = ["--fp32"] * options.fp32 + ["--openvino-peer"] * options.openvino_peer
    command = [sys.executable, "-m", "tests.perf", case, "--device", options.device, *flags]
    done = subprocess.run([*command, "--side", side, "--folder", folder], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{case} ({side}) failed:\n{done.stderr[-3000:]}")
    return json.loads((Path(folder) / "seconds.json").read_text())


def measure(case, options):
    if case == "score":
        return import_module("tests.perf.score").measure()
    with tempfile.TemporaryDirectory() as folder:
        return [in_new_process(case, side, options, folder) for side in ("ours", "peer")]


def main():
    options = parse()
    if options.side:
        module, work = CASES[options.cases[0]]
        seconds = getattr(import_module(f"tests.perf.{module}"), options.side)(work, options)
        (options.folder / "seconds.json").write_text(json.dumps(seconds))
        return
    rows = []
    for case in options.cases or CASES:
        ours, peer = measure(case, options)
        rows.append({"case": case, "ours": ours, "peer": peer, "ratio": peer / ours})
        line = f"{case:20} ours {ours * 1000:9.1f} ms   peer {peer * 1000:9.1f} ms   {peer / ours:5.2f}x"
        print(line, file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()
