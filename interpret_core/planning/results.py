"""What every result has, and how it becomes a page. What does not exist is None, never NaN."""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from typing import Any, ClassVar, Literal, TypeAlias

import pandas as pd
from pydantic import BaseModel, ConfigDict, PrivateAttr

from interpret_core.display.chart import Chart
from interpret_core.display.page import page
from interpret_core.display.plain import plain_text
from interpret_core.display.sections import Opening, Section, frame_section, picture, showing
from interpret_core.display.text import shorten
from interpret_core.errors import counted
from interpret_core.notices import Notice
from interpret_core.planning.rule import DecisionRule
from interpret_core.types import Label

Role: TypeAlias = Literal["model", "against"]
Scale: TypeAlias = Literal["prediction", "probability", "raw"]
_INPUTS = ("Model", "Against", "Dataset", "Reference")


class Schema(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class PredictionCheck(Schema):
    """A model reproduced its owner's own predictions."""

    model: Role
    """The job's field that names the model."""
    source: str
    """Where those predictions came from: `columns` of the dataset, or a `sample` that the client
    took from the live object. Later releases may add sources."""
    columns: list[str] | None
    n_rows: int
    largest_difference: float


class Result(Schema):
    # The page's title, if it is not the method's name.
    _title: ClassVar[str | None] = None
    # The tables that a result has besides `to_frame()`, by the names under which they are served.
    tables: ClassVar[Mapping[str, Callable[[Any], pd.DataFrame]]] = {}
    # While a page is drawn: what its maker calls the job's models and datasets.
    _origin: Mapping[str, str] = PrivateAttr(default_factory=dict)

    method: str
    engine: str
    """The algorithm that computed the numbers. Later releases may add engines."""
    engine_fallback: str | None
    """Why `auto` did not take a faster engine."""
    n_rows: int | None
    """The rows used, or null if there was no dataset."""
    model_sha256: str | None = None
    dataset_sha256: str | None = None
    prediction_checks: list[PredictionCheck] | None = None
    """The checks of the models against their owners' own predictions; null if there were none."""
    versions: dict[str, str]
    warnings: list[Notice]

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """Gives the numbers as a tidy table."""

    def frame_chunks(self) -> Iterator[pd.DataFrame]:
        """Gives the rows of `to_frame` in pieces, so that a long table needs less memory."""
        yield self.to_frame()

    def sections(self) -> Iterator[Section]:
        """Gives what the page, the picture and the terminal show."""
        yield frame_section("Result", self.to_frame())

    def opening(self) -> Opening:
        """Gives the verdict, findings and warnings that the page and the terminal show."""
        findings: list[Finding] = getattr(self, "findings", [])
        said = " ".join(one.message for one in findings)
        warnings = [one.message for one in self.warnings if one.message not in said]
        return Opening([], [(one.severity, one.message) for one in findings], warnings)

    def plot(
        self,
        *,
        top: int | None = None,
        width: int | None = None,
        height: int | None = None,
        title: str | None = None,
    ) -> Chart:
        """Draws all the charts as one picture.

        `top` is how many features to show. `width` and `height` are each chart's, in pixels.
        """
        with showing(top):
            return picture(self.sections()).styled(width=width, height=height, title=title)

    def to_html(self, origin: Mapping[str, str] | None = None) -> str:
        """Writes a page that needs no other file and no network.

        `origin` says where the result came from, such as the names of files or the id of a job.
        """
        named = self.model_copy()
        named._origin = origin = origin or {}
        inputs = [f"{role}: {shorten(origin[role], 80)}" for role in _INPUTS if origin.get(role)]
        subtitles = [" · ".join(facts) for facts in (inputs, self._subject()) if facts]
        if rule := self.rule_in_words():
            subtitles.append(rule)
        # Only a model that was loaded from a file can differ from its owner's.
        if self.model_sha256:
            subtitles.append(_checked(self.prediction_checks))
        return page(
            self._title or self.method.replace("_", " ").capitalize(),
            subtitles,
            named.opening(),
            list(named.sections()),
            {**origin, **self._provenance()},
        )

    def rule_in_words(self) -> str | None:
        """Names the decision rule that was used, if the method and the model decide anything."""
        params: BaseModel = getattr(self, "params")  # noqa: B009
        rule = DecisionRule.of(params)
        classes = getattr(self, "classes", None)
        if classes and rule.threshold is not None and rule.positive_class is None:
            rule = rule.model_copy(update={"positive_class": classes[1]})
        is_classifier = rule.positive_class is not None or bool(classes)
        if "threshold" not in type(params).model_fields or not (is_classifier or rule.stated):
            return None
        return f"Decision rule: {rule.in_words(is_classifier)}."

    def _subject(self) -> list[str]:
        """Says what was explained, in a few words under the title."""
        return ["No dataset" if self.n_rows is None else counted(self.n_rows, "row")]

    def _provenance(self) -> dict[str, str | None]:
        params = self.model_dump(mode="json", include={"params"})["params"]
        roles = ("model", "against", "dataset", "reference")
        return {
            "Method": self.method,
            **{f"{r.capitalize()} SHA-256": getattr(self, f"{r}_sha256", None) for r in roles},
            "Engine": self.engine,
            "Versions": ", ".join(f"{name} {number}" for name, number in self.versions.items()),
            "Parameters": json.dumps(params, ensure_ascii=False),
        }

    def __repr__(self) -> str:
        title = f"{type(self).__name__}: {' · '.join(self._subject())}"
        return plain_text(title, self.opening(), self.sections)

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str:
        # In a frame, so that the page's style and the notebook's leave each other alone.
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{escape(self.to_html())}" '
            'style="width:100%;height:40rem;border:0"></iframe>'
        )


class Finding(Schema):
    code: str
    """A stable code. Later releases may add more."""
    severity: Literal["info", "warning"]
    message: str
    features: list[str]


class Importance(Schema):
    feature: str
    """The name of a column or of a group."""
    columns: list[str]
    metric: str
    mean: float
    std: float
    """The spread of `values`, with ddof 0."""
    ci: tuple[float, float] | None
    """A 95% interval for `mean` that includes the sampling of rows."""
    values: list[float]
    """The importance in each repeat or fold. For Shapley values, that for each output."""


def tidy(
    rows: Iterable[Mapping[Any, object]], labels: list[str], numbers: list[str]
) -> pd.DataFrame:
    """Makes a table in which labels keep their own types, and what a row lacks is missing."""
    cells = [[row.get(column) for column in labels + numbers] for row in rows]
    frame = pd.DataFrame(cells, columns=labels + numbers, dtype=object)
    return frame.astype(dict.fromkeys(numbers, float))


def scale_title(scale: Scale, output: Label | None, is_change: bool = False) -> str:
    name = {"prediction": "prediction", "probability": "probability", "raw": "raw score"}[scale]
    name = f"Change in {name}" if is_change else name.capitalize()
    return name if output is None else f"{name} of {output}"


def _checked(checks: list[PredictionCheck] | None) -> str:
    if not checks:
        return "The model was not checked against its owner's own predictions."
    clauses = []
    for check in checks:
        which = "the model" if check.model == "model" else "the model that it is compared with"
        judge = "the predictions of its owner's live object"
        if check.columns:
            judge = f"its owner's predictions in {shorten(', '.join(check.columns), 80)}"
        clauses.append(f"{which} reproduces {judge} on {counted(check.n_rows, 'row')}")
    return f"Checked: {'; '.join(clauses)}."
