"""The counterfactuals of every row, and what they add up to. Each unit is a run of rows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from interpret_core.data.rows import Data
from interpret_core.data.second_table import for_rows, like_reference
from interpret_core.engines.counterfactuals.base import Found, Rows
from interpret_core.errors import InputError, counted
from interpret_core.methods.compare.plan import Compare
from interpret_core.methods.counterfactuals.adviser import Adviser
from interpret_core.methods.counterfactuals.freedom import orders_of
from interpret_core.methods.counterfactuals.goals import resolve_goal
from interpret_core.methods.counterfactuals.recourse import RULES, Ways, by_group
from interpret_core.methods.counterfactuals.result import CounterfactualsResult
from interpret_core.methods.counterfactuals.schemas import CounterfactualsParams, EarlierAdvice
from interpret_core.methods.counterfactuals.wording import Worded, known, worded
from interpret_core.methods.performance.groups import groups_of
from interpret_core.models.info import ModelInfo
from interpret_core.notices import Notice
from interpret_core.planning.cutoffs import check_threshold
from interpret_core.planning.functions import as_function
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.results import Role
from interpret_core.planning.rule import Bounds, ProtectedEntry, columns_of
from interpret_core.planning.rule_checks import resolve_protected
from interpret_core.planning.scope import ABOUT, Scope, about
from interpret_core.planning.scoring import disjoint_groups
from interpret_core.planning.study import Study
from interpret_core.types import Indices

_UNIT_ROWS, _MOST_UNITS = 256, 2000


class Side:
    """One model with the rows, and the table from which their new values come."""

    def __init__(
        self, study: Study, reference: Study, params: CounterfactualsParams, adviser: Adviser | None
    ) -> None:
        self.study, self.reference = study, reference
        if adviser is None:
            table = reference.data if reference is study else for_rows(reference.data, study.data)
            orders = orders_of(reference)
            with study.naming_suspects():
                adviser = Adviser(study.model, study.scope, params, table, orders, study.checkpoint)
        self.adviser = adviser
        data: Data = study.data
        if reference is not study:
            data = like_reference(data, adviser.space.reference)
        self.rows = Rows(data.frame, data.offset)


class Counterfactuals(Plan[CounterfactualsParams, CounterfactualsResult]):
    """The cheapest changes to each row after which the model decides otherwise."""

    optional_models = ("against",)
    datasets = ("dataset", "reference")
    fewest_rows = 1
    quotes_rows = True
    finding_codes = RULES.codes
    example: ClassVar = {
        "to": {"high": 150},
        "mutable": {"bmi": "decrease", "bp": "decrease", "s5": "any"},
        "rows": 20,
    }

    def __init__(self, study: Study, params: CounterfactualsParams, adviser: Adviser | None = None):
        super().__init__(study, params)
        self._given = adviser

    @classmethod
    def check_models(cls, infos: Mapping[Role, ModelInfo]) -> None:
        Compare.check_models(infos)

    @classmethod
    def study_params(cls, params: CounterfactualsParams, role: str) -> Params:
        if role == "model":
            return params
        most = None if role == "reference" else params.max_rows
        return params.model_copy(update={"max_rows": most, "categorical": ()})

    @classmethod
    def resolve(cls, params: CounterfactualsParams, scope: Scope) -> dict[str, Any]:
        n_rows = scope.require_dataset(cls.method).n_rows
        if n_rows == 1 and "reference" not in scope.others:
            raise InputError(
                "dataset_required",
                "New values are taken from real rows, and the dataset has only one. Give a table "
                "of rows as 'reference'.",
                option="reference",
            )
        resolved: dict[str, Any] = {"to": resolve_goal(params, scope)}
        if other := scope.others.get("against"):
            with about("against"):
                check_threshold(params.threshold, params.positive_class, other)
                resolve_goal(params, other)
        if isinstance(params.groups, Mapping):
            resolved["groups"] = disjoint_groups(params.groups, scope)
        n_held = min(n_rows, params.rows, params.max_rows or n_rows)
        scope.limits.require(
            "max_result_values",
            n_held * params.options * (2 + 3 * min(params.max_changes, len(scope.names))),
            "Values in the result",
            "Lower 'rows' or 'options'.",
        )
        return resolved | {"protected": _resolve_protected(params, scope)}

    def units(self, done: Done) -> list[str]:
        n_rows = len(self.study.data)
        size = max(self._unit_rows, -(-n_rows // _MOST_UNITS))
        return [f"{start}:{min(start + size, n_rows)}" for start in range(0, n_rows, size)]

    def compute(self, unit: str) -> Outcome:
        span = np.arange(*map(int, unit.split(":")))
        outcome: dict[str, list[Any]] = {"held": [], "ways": [], "far": [], "earlier": []}
        for part in np.array_split(span, -(-len(span) // (4 * _UNIT_ROWS))):
            self.study.checkpoint()
            with self.study.naming_suspects():
                self._advise(part, outcome)
            if "against" in self.study.others:
                outcome["earlier"] += self._try_earlier_advice(part)
        return outcome

    def combine(self, done: Done) -> CounterfactualsResult:
        outcomes, params = [done[unit] for unit in self.units(done)], self.params
        held, lacking, far, earlier = (
            [one for outcome in outcomes for one in outcome[name]]
            for name in ("held", "ways", "far", "earlier")
        )
        ways = self._ways(lacking)
        entries = [one for one in params.protected if has_columns(one, self.scope)]
        groups = [by_group(ways, groups_of(entry, self.study)) for entry in entries]
        n_inexact, adviser = sum(not way["exact"] for way in lacking), self._own.adviser
        notices = list(self._notices(n_inexact, far))
        is_named = self.scope.info.classes and not isinstance(params.to, Bounds)
        output = params.positive_class
        return self.result(
            adviser.engine,
            notices,
            engine_fallback=adviser.fallback,
            output=params.to if output is None and is_named else output,
            exact=not n_inexact,
            counterfactuals=held,
            recourse=[ways.summary(), *(one.summary for entry in groups for one in entry)],
            earlier_advice=self._earlier_advice(earlier),
            # Where each row is to get the other outcome, a harder way may be a good thing.
            findings=RULES.run([] if params.to is None else groups, notices),
        )

    def _advise(self, positions: Indices, outcome: dict[str, list[Any]]) -> None:
        side, is_held = self._own, positions < self.params.rows
        rows, origins = side.rows.take(positions), self.study.data.rows[positions]
        n_options = np.where(is_held, self.params.options, 1)
        answers = side.adviser.advise(rows, n_options, self.study.checkpoint)
        options = [one.found.options if one.found else [] for one in answers]
        words: Iterator[Worded] = iter(())
        if len(at := np.repeat(np.arange(len(options)), list(map(len, options)))):
            flat = [option for own in options for option in own]
            words = worded(
                side.adviser, self.study, side.reference, rows.take(at), origins[at], flat
            )
        for place, (prediction, goal, found) in enumerate(answers):
            own, status = [next(words) for _ in options[place]], _status(found)
            if found:
                way = {"row": int(positions[place]), "status": status, "exact": found.exact}
                way |= {"cost": own[0].option["cost"], "advice": own[0].advice} if own else {}
                outcome["ways"].append(way)
                outcome["far"] += [one.far for one in own if one.far][:1]
            if is_held[place]:
                row = {
                    "row": int(origins[place]),
                    "prediction": known(prediction),
                    "to": goal.label,
                }
                row |= {"status": status, "exact": found is None or found.exact}
                outcome["held"].append(row | {"options": [one.option for one in own]})

    def _try_earlier_advice(self, positions: Indices) -> Iterator[list[int]]:
        """Yield each row that gets advice under the other model, and whether it works here."""
        own, space = self._own, self._own.adviser.space
        with about("against"), (other := self._against).study.naming_suspects():
            rows = other.rows.take(positions)
            answers = other.adviser.advise(rows, np.ones_like(positions), self.study.checkpoint)
        columns = {column: position for position, column in enumerate(self.scope.columns)}
        for goal in own.adviser.goals:
            picks = {
                place: one.found.options[0].picks
                for place, one in enumerate(answers)
                if one.found and one.found.options and one.goal.label == goal.label
            }
            if not picks:
                continue
            advised = np.array(list(picks))
            theirs, _ = other.adviser.moves(rows.take(advised), list(picks.values()))
            named = {other.study.scope.columns[position]: one for position, one in theirs.items()}
            donors = {columns[name]: one for name, one in named.items() if name in columns}
            changed = own.rows.take(positions[advised]).changed(space.reference, donors)
            works = goal.is_met(changed.ask(space.model, goal.responses))
            yield from np.column_stack([positions[advised], works]).tolist()

    def _earlier_advice(self, tried: list[list[int]]) -> EarlierAdvice | None:
        if "against" not in self.study.others:
            return None
        rows, works = np.array(tried, np.intp).reshape(-1, 2).T
        shares = self.study.data.shares[rows]
        share = shares[works > 0].sum() / shares.sum() if shares.any() else None
        return EarlierAdvice(rows=len(rows), rows_valid=int(works.sum()), share_valid=share)

    def _ways(self, lacking: list[dict[str, Any]]) -> Ways:
        rows = np.array([way["row"] for way in lacking], np.intp)
        ways = Ways(
            rows,
            self.study.data.shares[rows],
            np.array([way.get("cost", np.inf) for way in lacking]),
            np.array([way["status"] == "impossible" for way in lacking], bool),
            [way.get("advice", ()) for way in lacking],
        )
        return ways.where(ways.shares > 0)

    @cached_property
    def _unit_rows(self) -> int:
        """A large forest or an unknown model takes far longer for a row than most others."""
        sizes = [_UNIT_ROWS, self._own.adviser.finder.unit_options // self.params.options]
        if "against" in self.study.others:
            with about("against"):
                sizes.append(self._against.adviser.finder.unit_options)
        return min(sizes)

    @cached_property
    def _own(self) -> Side:
        reference = self.study.others.get("reference") or self._whole(self.study, self.study)
        return Side(self.study, reference, self.params, self._given)

    @cached_property
    def _against(self) -> Side:
        study = self.study.others["against"]
        reference = self._whole(study, self.study.others.get("reference", study))
        return Side(study, reference, self.params, None)

    def _whole(self, study: Study, table: Study) -> Study:
        """Match all the rows of a table to the study's model. `max_rows` must not change advice."""
        source = table.source
        if table is study and len(study.data) == source.header.n_rows:
            return study
        scope = Scope(study.scope.info, source.header, self.scope.limits, self.params)
        params = self.study_params(self.params, "reference")
        return Study(study.model, source, scope, params, False, study.checkpoint, 1)

    def _notices(self, n_inexact: int, far: list[list[str]]) -> Iterator[Notice]:
        yield from self.study.reference_notices()
        if other := self.study.others.get("against"):
            own = (one for one in other.notices if one not in self.study.notices)
            yield from (one.under("against", ABOUT["against"]) for one in own)
        yield from self._own.adviser.notices
        if far:
            (first, second), _ = Counter(map(tuple, far)).most_common(1)[0]
            message = (
                f"{counted(len(far), 'row', 'have')} an option that is unlike any real row, most "
                f"often because its values of {first!r} and {second!r} do not go together in the "
                "reference. Columns that must change together belong in 'groups'."
            )
            yield Notice(
                code="extrapolation", message=message, features=[first, second], count=len(far)
            )
        if n_inexact:
            rows, is_exact = counted(n_inexact, "row"), self._own.adviser.finder.is_exact
            cause = "the exact search did not end. A higher 'max_steps' gives it more time"
            message = (
                f"For {rows}, cheaper options may exist, since "
                f"{cause if is_exact else 'this model allows only a bounded search'}."
            )
            option = "max_steps" if is_exact else None
            yield Notice(
                code="not_proved", message=message, features=[], count=n_inexact, option=option
            )


def _status(found: Found | None) -> str:
    if found is None:
        return "already"
    return "found" if found.options else "impossible" if found.exact else "not_found"


def _resolve_protected(params: CounterfactualsParams, scope: Scope) -> list[ProtectedEntry]:
    """The rows need not have a protected column, if the reference shows that it exists."""
    reference = scope.others.get("reference")
    elsewhere = [
        entry
        for entry in params.protected
        if reference and not has_columns(entry, scope) and has_columns(entry, reference)
    ]
    return [
        *resolve_protected([e for e in params.protected if e not in elsewhere], scope),
        *elsewhere,
    ]


def has_columns(entry: ProtectedEntry, scope: Scope) -> bool:
    try:
        scope.any_columns(columns_of(entry), "protected")
    except InputError:
        return False
    return True


counterfactuals = as_function(Counterfactuals, CounterfactualsParams)

__all__ = ["CounterfactualsResult", "counterfactuals"]
