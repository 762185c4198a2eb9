"""Giving each column the type, the levels and the gaps that it had in training."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from interpret_core.data.known_levels import LevelMatch, as_written, beyond_ascii, refuse_garbled
from interpret_core.data.source import Source
from interpret_core.errors import InputError, listing
from interpret_core.models.columns import Columns, levels_unknown
from interpret_core.models.model import Model
from interpret_core.notices import Notice

# scikit-learn reads text as Python objects; Arrow storage would rebuild them for every batch.
_PYTHON_TEXT = pd.StringDtype("python", na_value=np.nan)

_TRIAL_ROWS = 200
_NOT_RECORDED = "XGBoost records them only since 3.1, and garbles characters beyond ASCII"


def restore_types(
    frame: pd.DataFrame,
    known: Columns,
    source: Source,
    spelt_as: Sequence[str],
    notices: list[Notice],
) -> None:
    """Change the frame's columns in place. `spelt_as` are the source's names for them."""
    special = {*known.levels, *known.typed, *known.objects, *known.text, *known.markers}
    special |= known.spelt
    unchecked = []
    for position, dtype in enumerate(frame.dtypes):
        if position not in special and isinstance(dtype, np.dtype) and dtype.kind in "iuf":
            continue
        column, name = frame.iloc[:, position], spelt_as[position]
        if position in known.levels:
            levels = known.levels[position]
            if source.from_file and "" in levels and not any(map(pd.isna, levels)):
                column = _as_text(column, source.written_text(name))
            match = LevelMatch(column, levels, source, name)
            notices += match.notices()
            column = match.restored(as_category=position in known.typed)
        elif position in known.typed:
            if not isinstance(dtype, pd.CategoricalDtype):
                raise levels_unknown([column.name], _NOT_RECORDED)
        elif position in known.gapless_text and source.from_file:
            column = _as_text(column, source.written_text(name))
        elif position in known.spelt:
            column = _as_spelt(column, source.original_text(name))
        elif isinstance(dtype, pd.StringDtype):
            column = _with_padding(column, source, name, notices)
        if source.guessed_encoding and position not in known.levels and beyond_ascii(column):
            own = str(frame.columns[position])
            if position in known.spelt and known.spellings is not None:
                refuse_garbled(source, own, column[~column.isin(known.spellings)])
            else:
                unchecked.append(own)
        if source.from_file and column.dtype.kind in "biuf":
            is_text = position in known.text or position in known.spelt
            if position in known.objects or (is_text and column.isna().all()):
                column = column.astype(object)
        if position in known.markers:
            column = _marker_as_gap(column, known.markers[position])
        if isinstance(column.dtype, pd.StringDtype) and column.dtype.na_value is not pd.NA:
            column = column.astype(_PYTHON_TEXT)
        frame.isetitem(position, column)  # type: ignore[arg-type]
    if unchecked:
        notices.append(_unchecked_encoding(source, unchecked))


def restore_words(
    frame: pd.DataFrame, model: Model, source: Source, spelt_as: Sequence[str]
) -> None:
    """Give a file's "yes" and "no" back as text, in place, if the model takes them so.

    A model that lists no levels may compare them with text, and would find every boolean unequal.
    """
    known, words = model.columns, {}
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "bO" and position not in known.numbers and position not in known.levels:
            text = yes_and_no(frame.iloc[:, position], source.original_text(spelt_as[position]))
            if text is not None:
                words[position] = text
    # One column may have to be text before the model shows whether it takes another as text.
    for tried in [words, *({position: text} for position, text in words.items())]:
        if tried and _takes(model, frame, tried):
            for position, text in tried.items():
                frame.isetitem(position, text)  # type: ignore[arg-type]
            if len(tried) == len(words):
                return


def yes_and_no(column: "pd.Series[Any]", text: "pd.Series[Any] | None") -> "pd.Series[Any] | None":
    """Return a file's text for a column of booleans, if pandas would have left it as text."""
    if text is None or infer_dtype(column) != "boolean" or _says_true_or_false(column, text):
        return None
    return text.str.strip().where(column.notna()).astype(_PYTHON_TEXT)


def restore_true_and_false(
    frame: pd.DataFrame, model: Model, source: Source, spelt_as: Sequence[str]
) -> None:
    """Give a file's TRUE and FALSE back as text, in place, if the model knows only the text.

    A model that lists no levels shows that it knows one by answering otherwise than for a new one.
    """
    rows = np.random.default_rng(0).permutation(len(frame))[:_TRIAL_ROWS]

    def answers(position: int, cells: Any) -> Any:
        trial = frame.take(rows).reset_index(drop=True)
        trial.isetitem(position, cells)
        response = model.responses[0]
        return model.respond(model.inputs(trial), [response])[response]

    for position in sorted(model.columns.spelt):
        column, text = frame.iloc[:, position], source.original_text(spelt_as[position])
        if text is None or column.dtype.kind != "b":
            continue
        with suppress(InputError):  # The method meets the model's refusal too, and explains it.
            new, as_read, as_text = (
                answers(position, cells)
                for cells in (
                    ["a new level"] * len(rows),
                    *(c.iloc[rows].tolist() for c in (column, text)),
                )
            )
            if np.array_equal(as_read, new) and not np.array_equal(as_text, new):
                frame.isetitem(position, text.astype(_PYTHON_TEXT))  # type: ignore[arg-type]


def _takes(model: Model, frame: pd.DataFrame, columns: "Mapping[int, pd.Series[Any]]") -> bool:
    rows = sorted({row for text in columns.values() for row in text.drop_duplicates().index})
    trial = frame.take(rows)
    for position, text in columns.items():
        trial.isetitem(position, text.take(rows))  # type: ignore[arg-type]
    try:
        model.respond(model.inputs(trial.reset_index(drop=True)), model.responses[:1])
    except InputError:
        return False
    return True


def _says_true_or_false(column: "pd.Series[Any]", text: "pd.Series[Any]") -> bool:
    """Tell whether pandas would have read booleans too. It leaves "yes" and "no" as text."""
    if infer_dtype(column) != "boolean":
        return False
    return {word.strip().lower() for word in text[column.notna()].unique()} <= {"true", "false"}


def _unchecked_encoding(source: Source, names: list[str]) -> Notice:
    message = (
        f"The file's encoding was guessed to be {source.guessed_encoding}. The model does not list "
        f"its levels of {listing(names)}, so nothing shows whether their characters beyond ASCII "
        "were read rightly. Name it in 'encoding', or save the file as UTF-8."
    )
    return Notice(code="encoding_guessed", message=message, features=names, option="encoding")


def _with_padding(
    column: "pd.Series[Any]", source: Source, spelt_as: str, notices: list[Notice]
) -> "pd.Series[Any]":
    """Put back the spaces that the reader trimmed. In a lone file, only say that it did."""
    if (text := as_written(source, source.original_text(spelt_as))) is None:
        return column
    is_padded = column.notna() & text.notna() & (column != text)
    if not source.mends_levels:
        return column.mask(is_padded, text)
    if count := int(is_padded.sum()):
        name = str(column.name)
        message = f"In {name!r}, the spaces around {listing(text[is_padded].unique(), 5)} were cut."
        notices.append(
            Notice(
                code="level_matched",
                message=message,
                features=[name],
                count=count,
                option="exact_levels",
            )
        )
    return column


def _as_text(column: "pd.Series[Any]", text: "pd.Series[Any] | None") -> "pd.Series[Any]":
    """Return the file's text. A reader takes an empty cell for a gap, and "7" for a number."""
    return (column.astype("str") if text is None else text).fillna("").rename(str(column.name))


def _as_spelt(column: "pd.Series[Any]", text: "pd.Series[Any] | None") -> "pd.Series[Any]":
    """Prefer what the file said to what a reader made of it: "None", "007". Empty is a gap."""
    if text is None or _says_true_or_false(column, text):
        return column
    is_plain = column.dtype.kind in "iu" and (column.astype("str") == text).all()
    return column if is_plain else text.mask(text == "").rename(str(column.name))


def _marker_as_gap(column: "pd.Series[Any]", marker: Any) -> "pd.Series[Any]":
    """Turn the marker into gaps, which methods keep off their grids. The model gets it back."""
    if marker is None or column.dtype.kind == "b":
        return column
    is_marker = (column == marker).fillna(False)
    return column.mask(is_marker) if is_marker.any() else column
