"""Labels: an object in JSON, and `label=key=value` in a query."""

from typing import Annotated

from pydantic import AfterValidator, Field

_KEY, _VALUE = r"[A-Za-z0-9_./-]{1,63}", r"[^\x00-\x1f]{0,256}"
_MOST_LABELS = 32


def _in_order(labels: dict[str, str]) -> dict[str, str]:
    """So that equal labels make equal requests."""
    return dict(sorted(labels.items()))


def as_labels(pairs: list[str]) -> dict[str, str]:
    return _in_order(dict(pair.partition("=")[::2] for pair in pairs))


def _each_key_once(pairs: list[str]) -> list[str]:
    if len(as_labels(pairs)) < len(set(pairs)):
        raise ValueError("a key has two values; give each one")
    return pairs


Labels = Annotated[
    dict[Annotated[str, Field(pattern=f"^{_KEY}$")], Annotated[str, Field(pattern=f"^{_VALUE}$")]],
    Field(max_length=_MOST_LABELS),
    AfterValidator(_in_order),
]
LabelPairs = Annotated[
    list[Annotated[str, Field(pattern=f"^{_KEY}={_VALUE}$")]],
    Field(max_length=_MOST_LABELS, examples=[["team=risk"]]),
    AfterValidator(_each_key_once),
]
