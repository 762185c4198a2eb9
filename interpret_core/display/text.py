"""Users' text, made fit to show."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile

# Controls move a terminal's cursor and break XML; these reorder the text around them.
_DIRECTION_MARKS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
_MOST_NAMES, _LONGEST_NAME = 6, 80


def printable(text: object) -> str:
    """What cannot be shown is spelt out as its escape."""
    text = str(text)
    return text if text.isprintable() else "".join(map(_shown, text))


def _shown(character: str) -> str:
    unsafe = (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in _DIRECTION_MARKS
        or character in "\ufffe\uffff"
    )
    return ascii(character)[1:-1] if unsafe else character


def width(text: str) -> int:
    """Measures the text in a terminal's columns."""
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def shorten(text: object, most: int) -> str:
    """Cuts the text in the middle, since long names tend to differ at their ends."""
    whole = printable(text)
    if width(whole) <= most:
        return whole
    head, tail = whole[: most // 2], whole[-((most - 1) // 2) :]
    while width(head) + width(tail) >= most:
        head, tail = (head[:-1], tail) if width(head) > width(tail) else (head, tail[1:])
    return f"{head}…{tail}"


def told_apart(names: Sequence[str], most: int) -> list[str]:
    """Shortens different names so that each keeps the word in which they first differ."""
    names = [printable(name) for name in names]
    if max(map(width, names)) <= most:
        return names
    n_shared = sum(1 for _ in takewhile(lambda own: len(set(own)) == 1, zip(*names, strict=False)))
    shared = names[0][:n_shared]
    start = len(re.sub(r"[^\W_]{0,8}$", "", shared))
    if start == len(shared) == min(map(len, names)):  # One name is the beginning of the other.
        start = max(start - 8, 0)
    rests = ["…" * bool(start) + name[start:] for name in names]
    cut = [rest if len(rest) <= most else f"{rest[: most - 1]}…" for rest in rests]
    return [shorten(one, most) for one in cut]


def named(names: Sequence[str]) -> str:
    """Lists names as a sentence does: 'a', 'b' and 'c'."""
    half = _LONGEST_NAME // 2
    most = _MOST_NAMES + (len(names) == _MOST_NAMES + 1)
    shown = [
        repr(name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}")
        for name in names[:most]
    ]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
