"""Restate what a skops schema holds of NumPy and SciPy, which move their types between releases."""

import json

import numpy as np
from scipy import special
from scipy.interpolate import BSpline
from skops.io._utils import get_module

from interpret_core.models.loading.archive import Node, type_name
from interpret_core.models.loading.checks import require

_SPLINE_STATE = set(vars(BSpline([0, 1], [0], 0)))


def restate(node: Node) -> None:
    module, name = node["__module__"], node["__class__"]
    for package in (np, special):
        function = vars(package).get(name)
        if isinstance(function, np.ufunc) and f"{module}.".startswith(f"{package.__name__}."):
            node["__module__"] = get_module(function)
    if module in ("numpy.ma", "numpy.ma.core") and name == "MaskedArray":
        node["__module__"] = get_module(np.ma.MaskedArray)
    if type_name(node) == "numpy.bool_":
        node["__class__"] = "bool"
    if type_name(node) == "scipy.interpolate._bsplines.BSpline":
        _restate_spline(node)


def _restate_spline(node: Node) -> None:
    """SciPy 1.16, 1.17 and 1.18 each keep a spline otherwise, but all make one the same way."""
    state = node["content"]
    if state["__loader__"] == "TupleNode":
        if "_delegate_to" in _SPLINE_STATE:
            return
        state = state["content"][0]["content"]
    elif set(state["content"]) == _SPLINE_STATE:
        return
    fields = {key.lstrip("_"): value for key, value in state["content"].items()}
    require(json.loads(fields["axis"]["content"]) == 0, "a spline's axis")
    arguments = [fields[key] for key in ("t", "c", "k", "extrapolate")]
    kind = {"__module__": "builtins", "__class__": "tuple", "__loader__": "TupleNode"}
    node.update(__loader__="ConstructorFromReduceNode", content={**kind, "content": arguments})
