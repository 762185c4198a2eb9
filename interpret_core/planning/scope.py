"""What a request may ask, judged from the recorded facts about a model and a table."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeAlias

from interpret_core.data.levels import Levels
from interpret_core.data.names import Header, Names
from interpret_core.errors import InputError, listing, suggestion
from interpret_core.metrics.own_losses import judged_as
from interpret_core.models.info import ModelInfo
from interpret_core.planning.params import FeatureRef, Params
from interpret_core.types import Label

DatasetRole: TypeAlias = Literal["dataset", "reference"]

# How a message starts that is not about the job's first model and dataset.
ABOUT = {"against": "For the model in 'against': ", "reference": "For the rows in 'reference': "}


@contextmanager
def about(role: str) -> Iterator[None]:
    """Have a refusal name the model or dataset that caused it."""
    try:
        yield
    except InputError as error:
        raise error.reworded(ABOUT[role] + error.message, option=error.option or role) from error


@dataclass(frozen=True)
class WorkLimits:
    """Caps on one request. The service sets each `max_` field from `PARIBUS_<FIELD>`."""

    max_levels: int = 1_000
    max_grid_cells: int = 100_000
    max_repeats: int = 1_000
    max_result_values: int = 10_000_000
    # A result that must travel as JSON holds this many rows, unless the request asks for others.
    result_rows: int | None = None

    def require(self, limit: str, amount: int, what: str, remedy: str) -> None:
        if amount > getattr(self, limit):
            raise InputError(
                "limit_exceeded",
                f"{what}: {amount:,}, and the limit is {getattr(self, limit):,} "
                f"(PARIBUS_{limit.upper()} in the service). {remedy}",
            )


class Scope:
    def __init__(
        self,
        info: ModelInfo,
        header: Header | None,
        limits: WorkLimits,
        params: Params | None = None,
    ) -> None:
        self.info = judged_as(info, getattr(params, "metrics", None))
        self.header = header
        self.limits = limits
        # The table's column for each feature, and the name under which results report it.
        self.columns = header.model_columns(info, dict(params or ())) if header else []
        self.names = info.features or self.columns or info.names
        self._names = Names(self.names)
        # By role: a further model on this dataset, or this model on a further dataset.
        self.others: dict[str, Scope] = {}

    def position(self, feature: FeatureRef) -> int:
        if isinstance(feature, int):
            if 0 <= feature < len(self.names):
                return feature
            remedy = f"Positions run from 0 to {len(self.names) - 1}."
        elif (position := self._names.find(feature)) is not None:
            return position
        else:
            remedy = suggestion(feature, self.names)
        message = f"The model has no feature {feature!r}. {remedy}"
        raise InputError("unknown_feature", message, columns=[feature])

    def positions(self, features: Iterable[FeatureRef] | None) -> list[int]:
        """Each feature once, in the order given; all of them for None."""
        if features is None:
            return list(range(len(self.names)))
        return list(dict.fromkeys(map(self.position, features)))

    def named(self, features: Iterable[FeatureRef] | None) -> list[str]:
        return [self.names[position] for position in self.positions(features)]

    def any_columns(self, columns: Iterable[FeatureRef], role: str) -> list[str]:
        """Each once, by name: features, or other columns of the dataset."""
        assert self.header
        found = []
        for column in columns:
            if isinstance(column, str) and column not in self.names:
                own = self.header.column(column, role)
                found.append(dict(zip(self.columns, self.names, strict=True)).get(own, own))
            else:
                found += self.named([column])
        return list(dict.fromkeys(found))

    def class_position(self, label: Label) -> int:
        classes: Sequence[Label] | None = self.info.classes
        if classes is None:
            raise InputError(
                "invalid_params",
                f"A regressor has no class {label!r}. Leave 'positive_class' out.",
            )
        if (position := Levels(classes).find(label)) < 0:
            raise InputError(
                "unknown_labels",
                f"The model has no class {label!r}. Choose from {listing(classes)}.",
            )
        return position

    def positive(self, label: Label | None) -> int | None:
        if label is None:
            return 1 if self.info.task == "binary" else None
        return self.class_position(label)

    def require_dataset(self, method: str) -> Header:
        if self.header is None:
            raise InputError(
                "dataset_required", f"{method} needs a dataset. Name one in the request."
            )
        return self.header

    def require_target(self, method: str) -> None:
        if not self.require_dataset(method).n_targets:
            raise InputError(
                "target_required",
                f"{method} scores predictions, so it needs the true values. "
                "Name their column in 'target' (in the library, pass y).",
                option="target",
            )

    def check_columns(self) -> None:
        """Whether the target, offset and predictions suit the model."""
        header, info = self.header, self.info
        if header is None:
            return
        if header.n_targets not in (0, info.n_targets, info.n_outputs):
            raise InputError(
                "invalid_target",
                f"The model predicts {info.n_targets} target(s), not {header.n_targets}. "
                "Give one column for each, in the model's order.",
                option="target",
            )
        if header.has_offset and "offset" not in info.abilities:
            raise InputError(
                "unsupported_model",
                f"This {self.info.estimator} has no link scale on which an offset can be added. "
                "Leave 'offset' out.",
                option="offset",
            )
        if info.classes is None:
            widths, wanted = {info.n_outputs}, "one column for each target"
        elif "probability" not in info.abilities:
            widths, wanted = {1}, "one column of labels, as the model gives no probabilities"
        elif len(info.classes) == 2:
            widths, wanted = {1, 2}, "the column of the positive class's probability"
        else:
            widths = {len(info.classes)}
            wanted = f"a column of probabilities for each of {listing(info.classes)}, in that order"
        if header.n_predictions not in {0, *widths}:
            raise InputError(
                "invalid_params",
                f"'predictions' names {header.n_predictions} column(s), and the model needs "
                f"{min(widths)}. Give {wanted}.",
                option="predictions",
            )

    def check_reference(self) -> None:
        """Only a model without names gives its features the names of each table."""
        other = self.others.get("reference")
        if not (
            other and other.header and other.header.named and self.header and self.header.named
        ):
            return
        pairs = zip(self.names, other.names, strict=True)
        if moved := [theirs for ours, theirs in pairs if theirs != ours and theirs in self.names]:
            raise InputError(
                "column_mismatch",
                f"The model has no names, so columns are matched by order, and the reference has "
                f"{listing(moved)} in other places than the dataset. "
                "Put both in the model's order.",
                columns=moved,
                option="reference",
            )

    def require_ability(self, ability: str, message: str) -> None:
        if ability not in self.info.abilities:
            raise InputError("unsupported_method", message)
