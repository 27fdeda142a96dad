import os
import subprocess
import sys

import pytest

WATCH = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
import {module}
import onnxruntime
"""


@pytest.mark.parametrize(
    "module",
    ["bench.runtimes.on_onnx", "bench.running.worker.run_job", "bench.running.planning.plan"],
)
def test_telemetry_is_off_before_we_or_a_users_adapter_import_onnx_runtime(module):
    plain = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", WATCH.format(module=module)]
    assert subprocess.run(command, env=plain, capture_output=True, text=True).stdout == "1\n"
