"""LightGBM's files name their format and not their release: v3 up to 3.3, and v4 since."""

from typing import Any

from interpret_core.errors import InputError
from interpret_core.models.loading.parameters import add_new_parameters

PROVED_FORMATS = ("v3", "v4")


def check_format(saved: str, installed: str) -> None:
    if saved not in PROVED_FORMATS:
        raise InputError(
            "incompatible_version",
            f"The model was saved in LightGBM's format {saved[:30]}, and LightGBM {installed} is "
            "installed here. No test proves that it reads that format rightly. Fit and save it "
            f"again with LightGBM {installed}.",
        )


def mend_wrapper(wrapper: Any) -> None:
    add_new_parameters(wrapper, type(wrapper))
    # Before 4.0, None stood for "does not apply".
    for name in ("_n_classes", "_best_iteration"):
        if vars(wrapper).get(name) is None:
            vars(wrapper)[name] = -1
