"""How a finding is declared, and how a method runs the rules that look for its findings.

Each finding is declared beside its rule. This module declares those that repeat a result's
warnings, since they need no rule.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeAlias, TypeVar

from interpret_core.display.text import named
from interpret_core.notices import Notice
from interpret_core.planning.following import DROPPED_FEATURES
from interpret_core.planning.results import Finding

E = TypeVar("E")
Rule: TypeAlias = Callable[[E], Iterable[Finding]]

# Every declared finding, by its code.
KINDS: dict[str, "FindingKind"] = {}
# Unseen levels in a smaller share of the rows are only a note.
_SMALL_SHARE = 0.01


@dataclass(frozen=True)
class FindingKind:
    """The one declaration of a finding. Call it with a message to make a `Finding`."""

    code: str
    severity: Literal["info", "warning"]
    topic: str = ""
    """What a report's verdict asks the reader to check. `{}` stands for the finding's features."""
    rank: int = 500
    """A report lists findings of one severity from the lowest rank up."""
    line: str = ""
    """The label of the verdict's line that holds the whole message, if there is one."""
    needs_scores: bool = False
    """Whether it is looked for only if the predictions can be scored."""
    needs_reference: bool = False
    """Whether it is looked for only against a reference table."""
    needs_parameter: str | None = None
    """The parameter without which it is not looked for."""
    raised_in: tuple[str, ...] = ()
    """The methods in which a warning with this code becomes a finding without any rule."""

    def __post_init__(self) -> None:
        if KINDS.setdefault(self.code, self) != self:
            raise ValueError(f"The finding {self.code!r} is declared twice.")

    def __call__(
        self, message: str, features: Iterable[str] = (), as_note: bool = False
    ) -> Finding:
        """`as_note` lowers a warning to `info`, for a case that is too small to act on."""
        severity = "info" if as_note else self.severity
        return Finding(code=self.code, severity=severity, message=message, features=list(features))

    def notice(self, message: str, features: Iterable[str] = ()) -> Notice:
        """Make the warning that becomes this finding in the methods of `raised_in`."""
        return Notice(code=self.code, message=message, features=list(features))


class Rules(Generic[E]):
    """The rules of one method. Each reads the same evidence, and yields what it finds there."""

    def __init__(self, method: str) -> None:
        self._method = method
        self._rules: list[Rule[E]] = []
        self.kinds: list[FindingKind] = []

    def finding(self, *kinds: FindingKind) -> Callable[[Rule[E]], Rule[E]]:
        """Add the decorated function as the rule that looks for these findings."""

        def add(rule: Rule[E]) -> Rule[E]:
            self._rules.append(rule)
            self.kinds += kinds
            return rule

        return add

    @property
    def codes(self) -> tuple[str, ...]:
        """Every code that the method's findings may have."""
        raised = [kind for kind in KINDS.values() if self._method in kind.raised_in]
        return tuple(dict.fromkeys(kind.code for kind in [*self.kinds, *raised]))

    def run(self, evidence: E, notices: Sequence[Notice], n_rows: int = 0) -> list[Finding]:
        """Give the findings, warnings first. `n_rows` counts the rows of the whole dataset."""
        found = [one for rule in self._rules for one in rule(evidence)]
        # A rule's own finding says more than the warning that has the same code.
        codes = {code for code, kind in KINDS.items() if self._method in kind.raised_in}
        codes -= {one.code for one in found}
        raised = [one for one in notices if one.code in codes]
        unseen = [one for one in raised if one.code == UNSEEN_LEVELS.code]
        found[:0] = [KINDS[n.code](n.message, n.features) for n in raised if n not in unseen]
        found += [_unseen_levels(unseen, n_rows)] if unseen else []
        return sorted(found, key=lambda one: one.severity != "warning")


_SUMMARIES = ("report", "compare")
NO_BETTER_THAN_CONSTANT = FindingKind(
    "no_better_than_constant",
    "warning",
    "a model that is no better than a constant",
    rank=10,
    needs_scores=True,
    raised_in=_SUMMARIES,
)
MISCALIBRATED = FindingKind(
    "miscalibrated", "warning", "calibration", rank=60, needs_scores=True, raised_in=_SUMMARIES
)
MEAN_MISMATCH = FindingKind(
    "mean_mismatch", "warning", "calibration", rank=70, needs_scores=True, raised_in=_SUMMARIES
)
ONE_ROW_DECIDES = FindingKind(
    "one_row_decides",
    "warning",
    "single rows that decide the score",
    rank=140,
    needs_scores=True,
    raised_in=("report",),
)
NO_SCORES = FindingKind(
    "no_scores", "warning", "the lack of a score", rank=150, raised_in=_SUMMARIES
)
SPELLING_MATTERS = FindingKind(
    "spelling_matters",
    "warning",
    "the spelling of {}",
    rank=155,
    raised_in=(*_SUMMARIES, "performance"),
)
UNSEEN_LEVELS = FindingKind(
    "unseen_levels", "warning", "unseen levels of {}", rank=160, raised_in=_SUMMARIES
)
FindingKind(DROPPED_FEATURES, "info", rank=890, raised_in=("report",))
REFERENCE_NO_SCORES = FindingKind("reference_no_scores", "info", rank=900, raised_in=("report",))


def _unseen_levels(notices: list[Notice], n_rows: int) -> Finding:
    counts = Counter({one.features[0]: one.count or 0 for one in notices})
    names, most = [name for name, _ in counts.most_common()], max(counts.values())
    message = notices[0].message
    if len(notices) > 1:
        rows = "one row" if most == 1 else f"up to {most:,} rows"
        message = f"{named(names)} hold levels that the model was not trained on, in {rows} each."
    return UNSEEN_LEVELS(message, names, as_note=counts.total() < _SMALL_SHARE * n_rows)
