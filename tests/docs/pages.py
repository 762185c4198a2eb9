"""The README and the docs, and the code in them."""

import re
import shlex
from itertools import dropwhile

from support.stack import ROOT

PAGES = [
    str(page.relative_to(ROOT)) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
]
_BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def text(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, *languages):
    for indent, language, block in _BLOCK.findall(text(page)):
        if language in languages:
            yield language, re.sub(f"(?m)^{indent}", "", block)


def calls(page, program):
    """The arguments of each call of a program in the page's shell blocks."""
    for _, block in blocks(page, "sh", "console"):
        block = re.sub(r"(?ms)<<-?\s*'?(\w+)'?.*?^\1$", "", block).replace("\\\n", " ")
        words = shlex.shlex(
            re.sub(r"(?m)(^| )#.*", "", block), posix=True, punctuation_chars="();|&<>\n"
        )
        words.whitespace, words.whitespace_split, words.commenters = " \t", True, ""
        command = []
        for word in [*words, ";"]:
            if not word or word.strip(words.punctuation_chars):
                command.append(word)
                continue
            command = list(dropwhile(lambda one: "=" in one, command))  # variables that it sets
            if command and command[0].rpartition("/")[2] == program:
                yield command[1:]
            command = []


def table_rows(page, heading):
    """The cells of the tables from this heading up to the next one of its rank."""
    rank = heading.partition(" ")[0]
    section = text(page).partition(f"\n{heading}\n")[2].partition(f"\n{rank} ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")]
    return [cells for cells in rows if "`" in "".join(cells)]


def spans(cell):
    return re.findall(r"`([^`]+)`", cell)
