"""Measuring what mending a lone file's levels does to the model's answers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from interpret_core.data.align import has_target
from interpret_core.data.source import Source
from interpret_core.display.numbers import digits_for, number
from interpret_core.engines.batched import BatchedEngine
from interpret_core.errors import InputError, counted, listing
from interpret_core.metrics import Scorer
from interpret_core.metrics.words import as_read, metric_words
from interpret_core.notices import Notice
from interpret_core.planning.cutoffs import labels_at
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.study import Study

_ADVICE = (
    "The results are of the mended rows. If the model gets such rows in production, mend their "
    "source, or upload the table with 'exact_levels' to see what it does with them."
)


def mending_notices(
    study: Study, study_of: Callable[[Source], Study], metrics: Sequence[str] | None
) -> Iterator[Notice]:
    """Warn if the model answers otherwise for the rows as they are written, or refuses them.

    `study_of` makes a study like this one from another source.
    """
    mended = [one for one in study.notices if one.code == "level_matched" and one.features]
    if not mended:
        return
    names, response = [one.features[0] for one in mended], study.model.responses[0]
    engines = [_engine(study)]
    with study.naming_suspects():
        ours = engines[0].baseline([response])[response]
    try:
        engines.append(_engine(study_of(replace(study.source, mends_levels=False))))
        theirs = engines[1].baseline([response])[response]
    except InputError:
        count, effect = None, "The model refuses the rows as they are written."
    else:
        noise = 1e-6 * np.ptp(ours, axis=0) + 1e-12 * np.abs(ours)
        if not (count := int((np.abs(ours - theirs) > noise).any(axis=1).sum())):
            return
        effect = f"That changes the model's answers for {counted(count, 'row')}."
        effect += _both_ways(study, engines, metrics)
    message = f"Levels of {listing(names)} were mended to the model's spelling. {effect} {_ADVICE}"
    yield Notice(
        code="spelling_matters", message=message, features=names, count=count, option="exact_levels"
    )


def _engine(study: Study) -> BatchedEngine:
    return BatchedEngine(study.model, study.data, study.checkpoint)


def _both_ways(study: Study, engines: list[BatchedEngine], metrics: Sequence[str] | None) -> str:
    """Give the first metric with and without mending, or the mean answer if there is no score."""
    info, response = study.model.info, study.model.responses[0]
    if study.data.y is not None:
        with suppress(InputError):  # the metric need not be defined on these rows
            threshold = DecisionRule.of(study.params).threshold
            scorer = Scorer((metrics or info.default_metrics)[:1], info, has_positive=True)
            rows, (metric,) = np.flatnonzero(has_target(study.data.y)), scorer.names
            scores = []
            for engine in engines:
                answers = engine.scored(None, scorer.responses)
                if threshold is not None and "label" in answers:
                    chances = engine.scored(None, ["probability"])["probability"]
                    answers = {
                        **answers,
                        "label": labels_at(threshold, chances, study.positive or 0),
                    }
                scored = scorer(study.truth(rows), {k: v[:, rows] for k, v in answers.items()})
                scores.append(as_read(metric, scored[0].values[0]))
            return _compared(metric_words(metric), *scores)
    if response == "label":
        return ""
    means = [study.data.shares @ one.baseline([response])[response] for one in engines]
    output = int(np.abs(means[0] - means[1]).argmax())
    what = "mean raw score" if response == "raw" else "mean prediction"
    if response == "probability" and info.classes:
        output = output if study.positive is None else study.positive
        what = f"mean probability of {info.classes[output]!r}"
    return _compared(what, means[0][output], means[1][output])


def _compared(what: str, mended: float, written: float) -> str:
    digits = digits_for([mended, written])
    ours, theirs = (number(value, digits=digits) for value in (mended, written))
    return f" The {what} is {ours} with mending, and {theirs} as the file is written."
