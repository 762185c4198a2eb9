"""The work that depends on the model, the background and the parameters, but not on the rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from interpret_core.data.association import find_associations
from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley import Settings, prepare
from interpret_core.engines.shapley.base import Game, Values
from interpret_core.errors import InputError, Unsupported
from interpret_core.methods.shapley.reasons import Reasoner
from interpret_core.methods.shapley.result import ShapleyParams
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.planning.decider import Decider
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.params import FeatureRef
from interpret_core.planning.rule import ReasonCode
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import disjoint_groups
from interpret_core.types import Floats, Indices, Label, Predictions, Response

_NEAR_THRESHOLD = 1e-5


class Decided(NamedTuple):
    # Positions among the decider's outcomes.
    decisions: Indices
    # As (rows, outputs).
    probabilities: Floats | None


class Prepared:
    def __init__(
        self,
        model: Model,
        scope: Scope,
        params: ShapleyParams,
        reference: Data,
        rows: Data | None,
        checkpoint: Checkpoint,
    ) -> None:
        """`rows` are those that will be explained, if they are known."""
        self.reference, self._model = reference, model
        self.players = _players(params, scope, reference)
        self.outputs = outputs = explained_outputs(params, scope, model)
        # Two classes share one raw score, which favours the second.
        is_shared = outputs.is_binary and outputs.scale == "raw"
        self._signs = 2.0 * np.array(outputs.positions) - 1 if is_shared else None
        game = Game(
            list(self.players.values()), outputs.scale, [0] if is_shared else outputs.positions
        )
        self._is_background_free = params.background_rows is None
        settings = Settings(params.engine, params.background_rows, params.tolerance)
        self.explainer, self.fallback = prepare(model, reference, game, settings, checkpoint, rows)
        base = self.explainer.base
        self.base = base if self._signs is None else base * self._signs
        self.decider = Decider.of(params, scope.info)
        self.reasoner = Reasoner.of(params, scope, self.players, outputs, self.decider)

    def explain(self, frame: pd.DataFrame, checkpoint: Checkpoint) -> Values:
        with refusing_wrong_engine():
            found = self.explainer.explain(frame, checkpoint)
        if (signs := self._signs) is None:
            return found
        errors = None if found.errors is None else found.errors * np.abs(signs)
        # Adding 0 turns -0.0 into 0.0.
        return Values(found.predictions * signs, found.values * signs + 0.0, errors, found.n_rough)

    def decide(self, frame: pd.DataFrame, predictions: Floats, offset: Floats | None) -> Decided:
        """Gives these rows' decisions, and their probabilities of the explained outputs."""
        model, decider = self._model, self.decider
        assert decider
        responses = {decider.response}
        if "probability" in model.info.abilities:
            responses.add("probability")
        answers = None if offset is not None else self._from_raw_scores(predictions, responses)
        answers = answers or model.respond(model.inputs(frame), responses, offset=offset)
        if "probability" not in answers:
            return Decided(decider.decide(answers), None)
        chosen = answers["probability"][:, self.outputs.positions]
        return Decided(decider.decide(answers), chosen.astype(float))

    def _from_raw_scores(self, predictions: Floats, wanted: set[Response]) -> Predictions | None:
        """A decision that rounding could turn is left to the model itself."""
        link, decider = self._model.final.link, self.decider
        assert decider
        raw = self._raw_scores(predictions) if decider.is_classifier else None
        if not link or raw is None or link.near_ties(raw).any():
            return None
        answers = replace(link, dtype=np.float64).respond(raw, wanted)
        if decider.threshold is not None:
            margins = answers["probability"][:, decider.positive or 0] - decider.threshold
            if (np.abs(margins) < _NEAR_THRESHOLD).any():
                return None
        return answers

    def _raw_scores(self, predictions: Floats) -> Floats | None:
        """If a checked engine has given all the raw scores, the model need not be asked again."""
        outputs, link = self.outputs, self._model.final.link
        if not link or outputs.scale != "raw" or self.explainer.name not in ("trees", "linear"):
            return None
        if self._signs is not None:
            return predictions[:, :1] * self._signs[0] if link.kind == "logit" else None
        is_all = outputs.positions == list(range(len(self._model.info.classes or ())))
        return predictions if is_all else None

    def notices(self) -> Iterator[Notice]:
        n_used, n_all = self.explainer.n_background, np.count_nonzero(self.reference.shares)
        if n_used < n_all:
            cause = ", to bound the cost of this model" if self._is_background_free else ""
            message = (
                f"The background is a random {n_used:,} of {n_all:,} rows{cause}. The values and "
                "their errors hold for those. Raise 'background_rows' to use more."
            )
            yield Notice(code="background_sampled", message=message, features=[])


@contextmanager
def refusing_wrong_engine() -> Iterator[None]:
    """An engine is held against the model on unusual rows as they come, too late to fall back."""
    try:
        yield
    except Unsupported as cause:
        raise InputError(
            "prediction_failed", f"On some rows, {cause}. Set 'engine' to 'batched'."
        ) from cause


def choose_outputs(
    scope: Scope,
    response: str,
    wanted: Sequence[Label] | None,
    positive_class: Label | None,
    model: Model | None = None,
) -> Outputs:
    """Without the model, only the refusals are sure: `auto` may yet turn out to mean `raw`."""
    raw = response == "raw" or (response == "auto" and model is not None and _is_linked_sum(model))
    outputs = Outputs.choose(scope, raw, wanted, positive_class)
    if response not in ("auto", outputs.scale):
        gives = {"raw": "scores", "prediction": "predictions", "probability": "probabilities"}
        raise InputError(
            "invalid_params",
            f"This {scope.info.estimator} gives {gives[outputs.scale]}, so 'response' cannot be "
            f"{response!r}. Use {outputs.scale!r}, or leave it out.",
        )
    return outputs


def explained_outputs(params: ShapleyParams, scope: Scope, model: Model | None = None) -> Outputs:
    """Of several classes, only a class's own values say what speaks for or against it."""
    outputs = choose_outputs(scope, params.response, params.outputs, params.positive_class, model)
    if not params.reasons or len(scope.info.classes or ()) <= 2:
        return outputs
    if params.favourable is not None:
        wanted = [label for label in (*outputs.labels, params.favourable) if label is not None]
        return choose_outputs(scope, params.response, wanted, None, model)
    if params.names_class:
        return outputs
    return choose_outputs(scope, params.response, None, None, model)


def resolve_groups(
    groups: Mapping[str, Sequence[FeatureRef]], codes: Sequence[ReasonCode], scope: Scope
) -> dict[str, list[str]]:
    resolved = disjoint_groups(groups, scope, ", so the values could not add up")
    for code in codes:
        own = set(code.features)
        for name, columns in resolved.items():
            if own.intersection(columns) and own != set(columns):
                raise InputError(
                    "invalid_params",
                    f"The group {name!r} and the reason code {code.code!r} share some features "
                    "but not all. Change the group, or set 'reason_codes' to [].",
                    option="groups",
                )
    return resolved


def _is_linked_sum(model: Model) -> bool:
    final = model.final
    is_sum = (final.has_trees or final.is_linear) and "raw" in model.info.abilities
    return is_sum and not (final.link and final.link.is_linear("prediction"))


def _players(params: ShapleyParams, scope: Scope, reference: Data) -> dict[str, list[int]]:
    """Lists the columns that are in no group, and then the groups. A reason code is a group."""
    names = scope.names
    coded = [scope.positions(one.features) for one in params.reason_codes]
    if params.groups == "auto":
        found = find_associations(reference).groups if len(reference) > 1 else []
        taken = {column for group in coded for column in group}
        free = ([column for column in group if column not in taken] for group in found)
        groups = {" + ".join(sorted(names[c] for c in g)): g for g in free if len(g) > 1}
    else:
        groups = {name: scope.positions(g) for name, g in (params.groups or {}).items()}
    grouped = {column for group in groups.values() for column in group}
    for group in (g for g in coded if len(g) > 1 and g[0] not in grouped):
        groups[" + ".join(names[column] for column in group)] = group
        grouped.update(group)
    return {name: [column] for column, name in enumerate(names) if column not in grouped} | groups
