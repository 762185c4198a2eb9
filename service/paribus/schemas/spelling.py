"""Classes as a query string or a command line spells them."""

import json
from collections.abc import Sequence

from interpret_core.types import Label


def parse_labels(spelt: Sequence[str]) -> list[Label]:
    """Numbers or booleans if all are such in JSON, and else text: `007` stays as it is."""
    try:
        values = [json.loads(text, parse_constant=str) for text in spelt]
    except (ValueError, RecursionError):
        return list(spelt)
    return values if all(isinstance(value, int | float) for value in values) else list(spelt)
