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
# Boosters' parameters, with their aliases, that name files or other machines.
_REACHES_OUT = re.compile(
    r"\w*_file(name)?|machines?(_list)?|num_machines?|mlist|workers|nodes|fs|forced_splits"
    r"|config|(is_)?save_binary"
)


def tame_settings(part: Any) -> None:
    if not isinstance(part, BaseEstimator):
        return
    attributes = vars(part)
    _override(attributes)
    if attributes.get("input", "content") != "content":
        raise refuse_setting("input")
    if isinstance(part, BaseSearchCV):
        grids = attributes.get("param_grid", attributes.get("param_distributions", ()))
        for grid in [grids] if isinstance(grids, dict) else grids:
            _tame_grid(grid)


def _override(settings: dict[str, Any]) -> None:
    for name in settings.keys() & _OVERRIDES.keys():
        if settings[name] is not None:
            settings[name] = _OVERRIDES[name]


def tame_booster(attributes: dict[str, Any], extra: dict[str, Any]) -> None:
    """`extra` holds the parameters that a booster's wrapper hands on without knowing them."""
    attributes["n_jobs"] = 1  # For these, None means every core.
    _override(extra)
    for name, value in (*extra.items(), *attributes.items()):
        _check_stays_here(name, [value])


def _check_stays_here(name: str, values: Any) -> None:
    if _REACHES_OUT.fullmatch(name) and any(value not in (None, "", False, 1) for value in values):
        raise refuse_setting(name)


def check_plain_text(name: str, values: Any) -> None:
    """Where parameters are pasted into one string, one could bring in another."""
    if not name.startswith("_") and "=" in f"{name}{_texts(values)}":
        raise refuse_setting(name)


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
            raise refuse_setting(path)
        else:
            _check_stays_here(name, values)
            check_plain_text(name, values)


def refuse_setting(setting: str) -> InputError:
    return InputError(
        "unsafe_model",
        f"The model's setting {setting[:80]!r} could make it open files or connections on this "
        "machine. Leave that setting at its default, and save the model again.",
    )
