"""The runtimes that `--runtime` takes. Free of torch."""

RUNTIMES = ("auto", "torch", "openvino", "openvino-int8", "onnx", "cuda-graph")
DEVICE_OF_RUNTIME = {"openvino": "cpu", "openvino-int8": "cpu", "onnx": "cpu", "cuda-graph": "cuda"}
