"""`bench export`: a trained run as one ONNX or OpenVINO graph, checked against the run."""
