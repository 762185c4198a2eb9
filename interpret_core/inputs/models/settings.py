"""Keep a model's own settings from reaching this machine's files, network or processors."""

import re
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.model_selection._search import BaseSearchCV

from interpret_core.errors import InputError

_OVERRIDES = {
    "memory": None,
    "n_jobs": 1,
    **dict.fromkeys(("nthread", "nthreads", "num_thread", "num_threads"), 1),
    **dict.fromkeys(("device", "device_type"), "cpu"),
}
# LightGBM's parameters, with their aliases, that name files or other machines.
_REACHES_OUT = re.compile(
    r"\w*_file(name)?|machines?(_list)?|num_machines?|mlist|workers|nodes|fs|forced_splits"
    r"|config|(is_)?save_binary"
)


def tame_settings(part: Any) -> None:
    if not isinstance(part, BaseEstimator):
        return
    attributes = vars(part)
    _override(attributes)
    if type(part).__module__.startswith(("lightgbm.", "xgboost.")):
        _tame_booster(attributes)
    if attributes.get("input", "content") != "content":
        raise _refusal("input")
    if isinstance(part, BaseSearchCV):
        grids = attributes.get("param_grid", attributes.get("param_distributions", ()))
        for grid in [grids] if isinstance(grids, dict) else grids:
            _tame_grid(grid)


def _override(settings: dict[str, Any]) -> None:
    for name in settings.keys() & _OVERRIDES.keys():
        if settings[name] is not None:
            settings[name] = _OVERRIDES[name]


def _tame_booster(attributes: dict[str, Any]) -> None:
    attributes["n_jobs"] = 1  # For these, None means every core.
    extra = attributes.get("_other_params") or attributes.get("kwargs") or {}
    _override(extra)
    for name, value in (*extra.items(), *attributes.items()):
        _check_booster_setting(name, [value], is_lightgbm="_other_params" in attributes)
    booster: Any = attributes.get("_Booster")
    if hasattr(booster, "set_param"):
        booster.set_param({"nthread": 1, "device": "cpu"})


def _check_booster_setting(name: str, values: Any, *, is_lightgbm: bool) -> None:
    if _REACHES_OUT.fullmatch(name) and any(value not in (None, "", False, 1) for value in values):
        raise _refusal(name)
    # LightGBM pastes its parameters into one string, so one could bring in another.
    if is_lightgbm and not name.startswith("_") and "=" in f"{name}{_texts(values)}":
        raise _refusal(name)


def _texts(values: Any) -> str:
    if isinstance(values, list | tuple | set):
        return "".join(map(_texts, values))
    return values if isinstance(values, str) else ""


def _tame_grid(grid: dict[str, Any]) -> None:
    """A search sets these on its estimator whenever it is fitted again."""
    for path, values in grid.items():
        name = path.rpartition("__")[2]
        if name in _OVERRIDES:
            grid[path] = [_OVERRIDES[name]]
        elif name == "input" and list(values) != ["content"]:
            raise _refusal(path)
        else:
            _check_booster_setting(name, values, is_lightgbm=True)


def _refusal(setting: str) -> InputError:
    return InputError(
        "unsafe_model",
        f"The model's setting {setting[:80]!r} could make it open files or connections on this "
        "machine. Leave that setting at its default, and save the model again.",
    )
