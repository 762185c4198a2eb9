"""A column of text, reduced to its distinct spellings so that each is interpreted once."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from interpret_core.inputs.tables.refusals import quoted

# What pandas takes for a gap, since that is how most models saw their training data.
_GAPS = (
    *("", "NA", "N/A", "n/a", "<NA>", "NULL", "null", "None", "NaN", "nan", "-NaN", "-nan"),
    *("#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", "\\N"),
)
# Among words these may be levels. Among numbers, dates or booleans they can only be gaps.
GAPS_AMONG_VALUES = frozenset(gap.lower() for gap in _GAPS) | {
    *("?", "-", "--", "\u2013", "\u2014", ".", "n.a.", "nat", "nil", "missing", "(null)"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "0000-00-00"),
}
_GAP_SET = pa.array(_GAPS)
_WIDE_GAP_SET = pa.array(sorted(GAPS_AMONG_VALUES))
_NO_TEXT = pa.scalar(None, pa.large_string())
_PROBE = 4096


class Spellings:
    def __init__(self, name: str, cells: pa.ChunkedArray) -> None:
        self.name = name
        self.distinct = cells.cast(pa.large_string()).combine_chunks()
        self._indices = None
        # Hashing pays only where values repeat.
        probe = self.distinct[:_PROBE]
        self.repeats = len(probe.unique()) <= max(100, 0.75 * len(probe))
        if self.repeats:
            coded = self.distinct.dictionary_encode()
            self.distinct, self._indices = coded.dictionary, coded.indices

    @cached_property
    def _clean_floats(self) -> pa.Array | None:
        floats = try_cast(self.distinct, pa.float64())
        return None if floats is None or pc.is_nan(floats).true_count else floats

    @cached_property
    def plain_floats(self) -> pa.Array | None:
        """The numbers, if every value is spelt as a program would write it."""
        if self._clean_floats is not None:
            return self._clean_floats
        return try_cast(self.values, pa.float64())

    @cached_property
    def values(self) -> pa.Array:
        """Trimmed, and null for anything that may stand for a gap."""
        if self._clean_floats is not None:
            return self.distinct
        trimmed = pc.utf8_trim_whitespace(self.distinct)
        return blank(trimmed, pc.is_in(pc.ascii_lower(trimmed), _WIDE_GAP_SET))

    @cached_property
    def head(self) -> pa.Array:
        """A few values, on which to try a type before trying it on all."""
        return self.values.drop_null()[:64]

    def words(self) -> pa.Array:
        """Trimmed, and null for the usual gaps."""
        trimmed = pc.utf8_trim_whitespace(self.distinct)
        return blank(trimmed, pc.is_in(trimmed, _GAP_SET))

    def as_spelt(self) -> pa.Array:
        return blank(self.distinct, pc.equal(pc.binary_length(self.distinct), 0))

    def expand(self, per_spelling: pa.Array) -> pa.Array:
        return per_spelling if self._indices is None else per_spelling.take(self._indices)

    def first(self, per_spelling: pa.Array) -> str:
        """Name the first cell for which the mask is true, for a message."""
        row = max(pc.index(self.expand(per_spelling), True).as_py(), 0)
        value = self.expand(self.distinct)[row].as_py() or ""
        return f"{quoted(value)} in column {quoted(self.name)}, data row {row + 1}"


def blank(text: pa.Array, where: pa.Array) -> pa.Array:
    return pc.if_else(where, _NO_TEXT, text) if where.true_count else text


def all_match(text: pa.Array, pattern: str) -> bool:
    parts = (text[:64], text) if len(text) > 64 else (text,)
    return not any(matches(part, pattern).false_count for part in parts)


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def try_cast(text: pa.Array, target: pa.DataType) -> pa.Array | None:
    try:
        text[:64].cast(target)  # A cast that fails is slow, so fail on a few.
        return text.cast(target)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
