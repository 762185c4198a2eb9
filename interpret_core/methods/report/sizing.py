"""How large each stage of a report is: its rows, outputs and grid.

A slow model's stages share a budget. It counts predictions and never seconds, so that a result
depends on the request alone.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from math import ceil, comb, isqrt
from typing import Any

import numpy as np

from interpret_core.data.grids import interval_edges, log_scale, nearest, tally
from interpret_core.methods.report.result import ReportParams
from interpret_core.methods.report.sections import MOST_CLASSES, MOST_OUTPUTS
from interpret_core.methods.report.stages import Stage
from interpret_core.methods.summary import drawn_outputs
from interpret_core.planning.study import Study
from interpret_core.rounding import rounding
from interpret_core.types import Array, Label, as_points

_BINS, _PAIR_BINS, _ICE_ROWS, _ROWS_PER_BIN = 30, 10, 30, 30
_SCREENING_POINTS = 10
# H² costs the square of its rows. It looks among so many features, and keeps so many pairs.
_INTERACTION_ROWS, _SEARCHED, _KEPT_PAIRS = 300, 12, 9
_SHAPLEY_PLAYERS, _SHAPLEY_ROWS, _BACKGROUND, _SLOW_BACKGROUND = 9, 150, 100, 16
_OTHERS = "(all other features)"
# Each stage's share of the budget, and the fewest rows on which it still says something.
_IMPORTANCE, _DEPENDENCE, _LOCAL = (0.4, 500), (0.15, 100), (0.08, 1000)
_INTERACTIONS, _SURFACES, _SHAPLEY = (0.22, 60), (0.04, 500), (0.1, 20)
_DRIFT = (0.4, 1000)  # on top of the others
_FEWEST_OF_CLASS, _FEWEST_REPEATS = 20, 2


class Sizing:
    def __init__(self, study: Study, params: ReportParams) -> None:
        self._study, self._params, self._n_rows = study, params, len(study.data)
        final = study.model.final
        is_fast = final.has_trees or final.is_linear or final.is_network
        self._budget = None if is_fast else params.budget

    def importance(self, name: str, chosen: tuple[int, ...] = ()) -> Stage:
        # Each member of a group is shuffled twice: with the group, and alone.
        n_shuffled = len(self._params.features or ()) + len(self._study.associations.groups)
        repeats, share = self._params.n_repeats, _IMPORTANCE[0]
        rows = self._rows(
            (share, max(_IMPORTANCE[1], self._rows_for_classes)), n_shuffled * repeats
        )
        if self._budget:
            affordable = int(share * self._budget / (n_shuffled * (rows or self._n_rows)))
            repeats = min(repeats, max(affordable, _FEWEST_REPEATS))
        fewer = repeats if repeats < self._params.n_repeats else None
        return Stage.of(name, chosen, max_rows=rows, n_repeats=fewer)

    def screening(self) -> Stage:
        columns = self._study.scope.positions(self._params.features)
        rows = self._rows((_IMPORTANCE[0], 50), self._n_points(columns, _SCREENING_POINTS))
        return Stage.of("screening", max_rows=rows, outputs=self.outputs)

    def curves(self, leading: tuple[int, ...]) -> Iterator[Stage]:
        scales = ["", "link_"] if self.has_link and self._scale != "raw" else [""]
        points = self._n_points(leading, self._bins * 3 // 2) * len(scales)
        dependence = {"max_rows": self._rows(_DEPENDENCE, points), "outputs": self.outputs}
        local = dependence | {"max_rows": self._rows(_LOCAL, (2 * len(scales) + 1) * len(leading))}
        yield Stage.of("partial_dependence", leading, **dependence)
        if self._n_outputs <= MOST_OUTPUTS:
            yield Stage.of("conditional_dependence", leading, **local)
        yield Stage.of("ale", leading, **local)
        if len(scales) > 1:
            yield Stage.of("link_dependence", leading, **dependence)
            yield Stage.of("link_ale", leading, **local)

    def search(self, leading: tuple[int, ...], mattering: Iterable[int]) -> Stage:
        """For a fast model, also among the features that matter and get no curve."""
        if self._budget is None:
            wider = dict.fromkeys([*leading, *mattering])
            return Stage("interaction_strength", tuple(wider)[: max(len(leading), _SEARCHED)])
        share, fewest = _INTERACTIONS
        affordable = isqrt(int(share * self._budget / comb(len(leading) + 1, 2)))
        rows = max(affordable, fewest)
        is_cut = rows < min(self._n_rows, _INTERACTION_ROWS)
        return Stage.of("interaction_strength", leading, max_rows=rows if is_cut else None)

    def surfaces(self, pairs: tuple[tuple[int, ...], ...], outputs: Iterable[Any]) -> Stage:
        """`outputs` are those in which the pairs interact most."""
        drawn = tuple(dict.fromkeys(outputs)) if self._n_outputs > MOST_OUTPUTS else None
        rows = self._rows(_SURFACES, 4 * len(pairs))
        return Stage.of("pair_ale", pairs, max_rows=rows, outputs=drawn)

    def shapley(self, used: tuple[int, ...]) -> Stage:
        """Features that the page would not draw are one player."""
        n_features = len(self._study.scope.names)
        kept = used[:_SHAPLEY_PLAYERS] if n_features > _SHAPLEY_PLAYERS + 1 else ()
        outputs = self._liveliest(MOST_OUTPUTS)
        rows = _SHAPLEY_ROWS * 2 // (1 + min(self._n_outputs, MOST_OUTPUTS))
        if self._study.start_engine([]).name in ("trees", "linear") or not self._params.budget:
            background = _BACKGROUND
        else:
            background, (share, fewest) = _SLOW_BACKGROUND, _SHAPLEY
            cost = 4 * background * (len(kept) + 1 if kept else n_features)
            rows = min(rows, max(fewest, int(share * self._params.budget / cost)))
        rows = min(rows, self._n_rows)
        return Stage.of("shapley", kept, max_rows=rows, background_rows=background, outputs=outputs)

    def drift(self) -> Stage:
        """Its cost is that of sharing out the change, on the rows of both tables."""
        longest = max(self._n_rows, len(self._study.others["reference"].data))
        cost = 16 * len(self._study.scope.names)
        rows = self._budget and max(int(_DRIFT[0] * self._budget / cost), _DRIFT[1])
        return Stage.of("drift", max_rows=rows if rows and rows < longest else None)

    def params(self, stage: Stage) -> dict[str, Any]:
        """What the stage does not take over from the report."""
        own: dict[str, Any] = {"features": stage.chosen} if stage.chosen else {}
        match stage.name:
            case "ungrouped_importance":
                own["groups"] = None
            case "screening":
                own["grid_size"] = _SCREENING_POINTS
            case "partial_dependence" | "link_dependence":
                own["grid_values"] = dict(self._grids(stage.chosen)) or None
                if stage.name == "partial_dependence" and self._n_outputs <= MOST_OUTPUTS:
                    own["ice"] = _ICE_ROWS
            case "conditional_dependence" | "ale" | "link_ale":
                own["bins"] = self._bins
            case "interaction_strength":
                own["max_rows"] = min(self._params.max_rows or _INTERACTION_ROWS, _INTERACTION_ROWS)
                own["top"] = max(self._params.pairs, _KEPT_PAIRS)
            case "pair_ale":  # on the scale of H², where a link function is no interaction
                own["response"] = "raw" if self.has_link else self._params.response
                own["bins"] = min(_PAIR_BINS, self._bins // 2)
            case "performance":
                own = {"by": stage.chosen}
            case "shapley":
                others = set(range(len(self._study.scope.names))) - set(stage.chosen)
                own = {"groups": {_OTHERS: sorted(others)} if stage.chosen else None}
                own |= {"reasons": 0, "tolerance": 1}  # one round of draws, whose cost is known
        if stage.name.startswith("link_"):
            own["response"] = "raw"
        own |= dict(stage.cuts)
        if self._params.max_rows and own.get("max_rows", 0) > self._params.max_rows:
            del own["max_rows"]
        return own

    @cached_property
    def has_link(self) -> bool:
        info = self._study.scope.info
        if info.classes or "raw" not in info.abilities:
            return "raw" in info.abilities
        both = self._study.start_engine([]).baseline(["raw", "prediction"])
        columns = zip(both["raw"].T, both["prediction"].T, strict=True)
        return any(np.abs(raw - own).max() > 2 * rounding(own) for raw, own in columns)

    @cached_property
    def outputs(self) -> tuple[Label, ...] | None:
        """Those that a chart has room for, or None for all that were asked for."""
        return self._liveliest(MOST_CLASSES)

    def _liveliest(self, most: int) -> tuple[Label, ...] | None:
        drawn = drawn_outputs(self._params, self._study.scope)
        if drawn is None or self._params.outputs or len(drawn.labels) <= most:
            return None
        places = np.arange(most)  # targets need not share their units, so the first ones
        if self._study.scope.info.classes:
            values = self._study.start_engine([drawn.scale]).baseline([drawn.scale])[drawn.scale]
            spreads = np.round(drawn.take(values).std(axis=0), 6)
            places = np.sort(np.argsort(-spreads, kind="stable")[:most])
        return tuple(label for place in places if (label := drawn.labels[place]) is not None)

    def _rows(self, allowance: tuple[float, int], cost_per_row: int) -> int | None:
        """None where the budget covers all."""
        if self._budget is None:
            return None
        rows = max(int(allowance[0] * self._budget / max(cost_per_row, 1)), allowance[1])
        return rows if rows < self._n_rows else None

    def _n_points(self, columns: Iterable[int], of_number: int) -> int:
        features = map(self._study.data.feature, columns)
        return sum(len(one.levels) if one.categorical else of_number for one in features)

    @cached_property
    def _rows_for_classes(self) -> int:
        """A sample without the rare class would say nothing, and some metrics would fail on it."""
        y = self._study.data.y
        if y is None or not self._study.scope.info.classes:
            return 0
        counts = np.sort(np.unique(y, return_counts=True)[1])
        needs_all = any("auc" in name or "average" in name for name in self._params.metrics or ())
        return ceil(_FEWEST_OF_CLASS * len(y) / int((counts if needs_all else counts[-2:])[0]))

    @cached_property
    def _scale(self) -> str | None:
        drawn = drawn_outputs(self._params, self._study.scope)
        return drawn.scale if drawn else None

    @cached_property
    def _n_outputs(self) -> int:
        drawn = drawn_outputs(self._params, self._study.scope)
        return len(drawn.labels) if drawn else 0

    @cached_property
    def _bins(self) -> int:
        return min(_BINS, max(_PAIR_BINS, self._n_rows // _ROWS_PER_BIN))

    def _grids(self, columns: Iterable[int]) -> Iterator[tuple[str, list[Any]]]:
        """ALE's points, and more where those lie far apart."""
        for feature in map(self._study.data.feature, columns):
            if not feature.categorical and len(feature.ordered):
                edges = interval_edges(feature.ordered, self._bins, "auto")
                points = _filled(edges, feature.ordered, self._bins)
                is_time = feature.timeline is not None
                yield feature.name, as_points(feature.like(points)) if is_time else points.tolist()


def _filled(edges: Array, ordered: Array, bins: int) -> Array:
    """With the rows' own values along each interval that is wider than three even ones."""
    values, scale = tally(ordered)[0], log_scale(ordered)
    places = np.log1p(values / scale) if scale else values.astype(float)  # as a chart lays them out
    bounds = places[values.searchsorted(edges)]
    even, widths = np.linspace(bounds[0], bounds[-1], bins + 1), np.diff(bounds, append=bounds[-1])
    wanted = even[widths[bounds.searchsorted(even, "right") - 1] > 3 * (even[1] - even[0])]
    return np.union1d(edges, values[nearest(wanted, places)])
