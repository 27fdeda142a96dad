"""What an ONNX file's graph shows, and its metadata does not."""

import onnx
from onnx import external_data_helper, numpy_helper

THRESHOLD_INPUTS = {"Greater": 1, "GreaterOrEqual": 1, "NonMaxSuppression": 4}


def names_other_files(model: onnx.ModelProto) -> bool:
    return any(map(external_data_helper.uses_external_data, external_data_helper._get_all_tensors(model)))


def confidence_cut(model: onnx.ModelProto) -> float:
    """The highest constant between 0 and 1 that a score has to exceed, or 0 if there is none."""
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    cuts = [0.0]
    for node in model.graph.node:
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t
        elif node.op_type in ("Cast", "Identity") and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
        elif place := THRESHOLD_INPUTS.get(node.op_type):
            for name in constants.keys() & node.input[place : place + 1]:
                cuts += numpy_helper.to_array(constants[name]).ravel().tolist()
    return max(cut for cut in cuts if cut < 1)
