"""Runs the static parts of any adapter on the fastest runtime that keeps its accuracy.

This package is imported before any adapter, so what it turns off here is off for users' adapters too.
"""

import os
import sys

# ONNX Runtime reports its own start-up, before `disable_telemetry_events` can be called.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# OpenVINO and NNCF send usage statistics through this package, and do without it when it is absent.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
