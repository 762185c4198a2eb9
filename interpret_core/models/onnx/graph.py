"""What an ONNX graph holds, at any depth, and what it says of its classes."""

from collections.abc import Iterator
from typing import Any

from interpret_core.models.loading.extras import require_extra

# These hand on the labels that they are given.
_PASSING = ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Concat")


def parts(message: Any) -> Iterator[tuple[str, Any]]:
    """Every message inside, with its type's name: also in subgraphs, functions and attributes."""
    pending = [message]
    while pending:
        part = pending.pop()
        yield part.DESCRIPTOR.name, part
        for field in part.DESCRIPTOR.fields:
            if field.message_type is None:
                continue
            value = getattr(part, field.name)
            if not hasattr(value, "DESCRIPTOR"):
                pending += value
            elif part.HasField(field.name):
                pending.append(value)


def known_texts(model: Any) -> set[bytes]:
    """All text that the graph could compare an input with."""
    texts: set[bytes] = set()
    for kind, part in parts(model):
        if kind == "AttributeProto":
            texts.update(part.strings)
        elif kind == "TensorProto":
            texts.update(part.string_data)
    return texts


def whole_cells(model: Any) -> set[str] | None:
    """All text that a cell can match. It is None if the graph splits or rewrites text first."""
    operators = (part.op_type for kind, part in parts(model) if kind == "NodeProto")
    if any(name.startswith(("String", "Tokenizer", "Regex")) for name in operators):
        return None
    return {text.decode(errors="replace") for text in known_texts(model)}


def without_zip_maps(model: Any) -> tuple[Any, list[Any] | None]:
    """A copy that gives a matrix where the model gives a dict for each row, and the dict's keys."""
    outputs = [output.name for output in model.graph.output]
    places = [
        place
        for place, node in enumerate(model.graph.node)
        if node.op_type == "ZipMap" and _passed_to(model.graph, node.output[0]) & set(outputs)
    ]
    if not places:
        return model, None
    onnx, plain = require_extra("onnx"), type(model)()
    plain.CopyFrom(model)
    graph, classes = plain.graph, _labels_of(model.graph.node[places[0]])
    for node in (graph.node[place] for place in places):
        names = _passed_to(graph, node.output[0])
        node.op_type, node.domain = "Identity", ""
        del node.attribute[:]
        for value in (*graph.output, *graph.value_info):
            if value.name in names:
                value.type.CopyFrom(
                    onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
                )
    if not any(opset.domain in ("", "ai.onnx") for opset in plain.opset_import):
        plain.opset_import.add(domain="", version=13)
    return plain, classes


def _passed_to(graph: Any, name: str) -> set[str]:
    names = {name}
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in names:
            names.add(node.output[0])
    return names


def _maker(graph: Any, output: str) -> Any:
    """The node that computes an output's values, or None."""
    makers = {name: node for node in graph.node for name in node.output}
    node = makers.pop(output, None)
    while node and node.op_type in _PASSING and (node.op_type != "Concat" or len(node.input) == 1):
        node = makers.pop(node.input[0], None)
    return node


def finds_clusters(model: Any, labels: str) -> bool:
    """Whether the labels are of the nearest centre, or of a mixture's likeliest component."""
    chooser = getattr(_maker(model.graph, labels), "op_type", None)
    shares = getattr(_maker(model.graph, "probabilities"), "op_type", None)
    is_mixture = model.producer_name == "skl2onnx" and (chooser, shares) == ("ArgMax", "Exp")
    return chooser == "ArgMin" or is_mixture


def comes_from_regressor(graph: Any, output: str) -> bool:
    return str(getattr(_maker(graph, output), "op_type", "")).endswith("Regressor")


def classes_behind(graph: Any, output: str) -> list[Any] | None:
    """The labels among which an output chooses, if the graph lists them."""
    if (node := _maker(graph, output)) is None:
        return None
    if node.op_type not in ("ArrayFeatureExtractor", "Gather"):
        return _labels_of(node)
    for tensor in graph.initializer:
        if tensor.name == node.input[0]:
            return list(require_extra("onnx").numpy_helper.to_array(tensor).ravel().tolist())
    return None


def _labels_of(node: Any) -> list[Any] | None:
    for attribute in node.attribute:
        if attribute.name.startswith("classlabels_") and (attribute.strings or attribute.ints):
            return [text.decode() for text in attribute.strings] or list(attribute.ints)
    return None
