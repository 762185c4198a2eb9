"""Give an estimator the parameters that were added after it was saved."""

import inspect
from functools import cache
from typing import Any


def add_new_parameters(estimator: Any, *kinds: type) -> None:
    """A new parameter's default keeps the behaviour from before it existed."""
    for kind in kinds:
        for name, default in defaults(kind).items():
            vars(estimator).setdefault(name, default)


@cache
def defaults(kind: type) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}
