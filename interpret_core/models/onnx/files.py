"""Load an ONNX file that stands alone: no data in other files, and no operators from elsewhere."""

import re
from pathlib import Path
from typing import Any

from interpret_core.errors import InputError
from interpret_core.models.loading.archive import Archive, Node
from interpret_core.models.loading.checks import unreadable
from interpret_core.models.loading.extras import require_extra
from interpret_core.models.onnx.graph import parts

# The format has no signature. Its first field is its version, and one of the next few follows.
START = re.compile(rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]")
DESCRIPTION = "an ONNX file"
TYPES: frozenset[str] = frozenset()
# The newest version of each set of operators that the tests run.
PROVED_OPSETS = {"": 26, "ai.onnx.ml": 5}
# Part of onnxruntime itself. skl2onnx writes them for texts and for distances.
_BUILT_IN = {("com.microsoft", "Tokenizer"), ("com.microsoft", "CDist")}
# onnxruntime would run its own operator in place of a function of the same name.
_RUNTIME_DOMAINS = ("com.microsoft", "com.ms.", "org.pytorch", "ai.onnx")


def load(path: Path) -> Any:
    model = require_extra("onnx").load_model_from_string(path.read_bytes())
    check(model)
    return model


def save(estimator: Any) -> bytes:
    """Return the bytes of a `ModelProto` or an `InferenceSession`."""
    if hasattr(estimator, "SerializeToString"):
        return bytes(estimator.SerializeToString())
    return bytes(estimator._model_bytes or Path(estimator._model_path).read_bytes())


def prepare(node: Node, archive: Archive) -> None:
    """There is nothing to prepare, since no ONNX type is allowed in a skops file."""


def settle(part: Any) -> None:
    """There is nothing to check, since no ONNX type is allowed in a skops file."""


def check(model: Any) -> None:
    if not (model.graph.output and model.opset_import):
        raise unreadable("The ONNX file is damaged or cut short. Save it again.")
    functions = {
        (function.domain, function.name)
        for function in model.functions
        if function.domain and not function.domain.startswith(_RUNTIME_DOMAINS)
    }
    inside = list(parts(model))
    for opset in (part for kind, part in inside if kind == "OperatorSetIdProto"):
        _check_opset(opset)
    for kind, part in inside:
        if kind == "TensorProto" and (part.data_location or part.external_data):
            raise InputError(
                "unsafe_model",
                f"The ONNX model keeps the tensor {part.name[:80]!r} in another file, which is "
                "never opened. Save it as one file: onnx.save(onnx.load(path), new_path), or "
                "mlflow.onnx.log_model(..., save_as_external_data=False).",
            )
        if kind == "NodeProto" and (part.domain, part.op_type) not in functions | _BUILT_IN:
            _check_operator(part)


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _check_opset(opset: Any) -> None:
    newest = PROVED_OPSETS.get(_domain(opset.domain), opset.version)
    if opset.version > newest:
        raise InputError(
            "incompatible_version",
            f"The model uses version {opset.version} of the operators "
            f"{opset.domain or 'ai.onnx'}, and no test proves any after {newest}. Export it "
            "again with an earlier opset (target_opset in skl2onnx, opset_version in PyTorch).",
        )


def _check_operator(node: Any) -> None:
    domain = _domain(node.domain)
    if domain not in PROVED_OPSETS or not require_extra("onnx").defs.has(node.op_type, domain):
        name = f"{node.domain or 'ai.onnx'}.{node.op_type}"[:120]
        raise InputError(
            "unsafe_model",
            f"The ONNX model uses the custom operator {name!r}, which is never loaded. Export it "
            "with the operators of ai.onnx and ai.onnx.ml alone.",
        )
