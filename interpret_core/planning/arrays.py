"""Large parts of a result, which are held as arrays and read like lists of lists.

A Python object for each number would cost more time and memory than computing the number does.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar, overload

import numpy as np
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from interpret_core.types import Floats

T = TypeVar("T")

_BLOCK_ROWS, _PRINTED_ROWS = 1024, 6


class LazyList(Sequence[T]):
    """A read-only list whose items are made when they are read."""

    @abstractmethod
    def items(self, part: slice) -> list[T]:
        """Makes the items of a slice."""

    def as_json(self) -> list[Any]:
        """Gives all the items as plain lists, dictionaries and values."""
        return self.tolist()

    def tolist(self) -> list[T]:
        return self.items(slice(None))

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return self.items(index)
        position = range(len(self))[index]
        return self.items(slice(position, position + 1))[0]

    def __iter__(self) -> Iterator[T]:
        for start in range(0, len(self), _BLOCK_ROWS):
            yield from self.items(slice(start, start + _BLOCK_ROWS))

    def __eq__(self, other: object) -> bool:
        return self.tolist() == (other.tolist() if isinstance(other, LazyList) else other)

    def __repr__(self) -> str:
        shown, n_more = repr(self[:_PRINTED_ROWS]), len(self) - _PRINTED_ROWS
        return f"{shown[:-1]}, ... and {n_more:,} more]" if n_more > 0 else shown


class Numbers(LazyList[Any]):
    """An array of two or more dimensions. `numpy.asarray` gives it without a copy."""

    def __init__(self, array: Floats) -> None:
        self._array = array.view()
        self._array.flags.writeable = False

    def __len__(self) -> int:
        return len(self._array)

    def items(self, part: slice) -> list[Any]:
        rows: list[Any] = self._array[part].tolist()
        return rows

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._array, dtype, copy=copy)


@dataclass(frozen=True)
class JsonAs:
    """Marks a field that may hold a `LazyList`, and has the JSON and the schema of `lists`."""

    lists: Any
    # This turns the lists that were read from JSON into what the field holds.
    hold: Callable[[Any], Any] = lambda lists: lists

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        def validate(value: Any, as_lists: Callable[[Any], Any]) -> Any:
            if isinstance(value, np.ndarray):
                is_table = value.ndim > 1 and np.isfinite(value).all()
                value = Numbers(value) if is_table else value.tolist()
            return value if isinstance(value, LazyList) else self.hold(as_lists(value))

        return core_schema.no_info_wrap_validator_function(
            validate,
            handler.generate_schema(self.lists),
            serialization=core_schema.plain_serializer_function_ser_schema(_as_json),
        )


def as_numbers(lists: list[Any]) -> Sequence[Any]:
    """Holds lists of lists as an array. A flat list is small, and stays a list."""
    return Numbers(np.array(lists, float)) if lists and isinstance(lists[0], list) else lists


def _as_json(value: Any) -> Any:
    return value.as_json() if isinstance(value, LazyList) else value


Matrix: TypeAlias = Annotated[Sequence[list[float]], JsonAs(list[list[float]], as_numbers)]
