"""Outcomes and fairness measures in words."""

from interpret_core.display.sections import Section
from interpret_core.planning.rule import DecisionRule
from interpret_core.types import Label

NOT_MEASURED = Section(
    "Fairness",
    "Fairness was not measured. To compare groups of people, name their columns in 'protected'.",
)


def outcome_words(rule: DecisionRule, outcome: Label | None) -> str:
    """Describe the rows with an outcome, in words that can follow "share" or "rows".

    None stands for every class but the positive one.
    """
    positive, threshold = rule.positive_class, rule.threshold
    if positive is None and threshold is not None:
        return f"with a prediction {'of at least' if outcome == 'high' else 'under'} {threshold:g}"
    words = f"not predicted as {positive!r}" if outcome is None else f"predicted as {outcome!r}"
    if threshold is None:
        return words
    if outcome == positive:
        return f"with a probability of {positive!r} of at least {threshold:g}"
    return f"{words} (a probability of {positive!r} under {threshold:g})"
