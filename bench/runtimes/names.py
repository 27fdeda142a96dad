"""The runtimes that `--runtime` takes. Free of torch."""

RUNTIMES = ("auto", "torch", "openvino", "openvino-int8", "onnx", "cuda-graph")
