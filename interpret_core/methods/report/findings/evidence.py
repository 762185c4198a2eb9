"""What a report's findings are drawn from."""

from dataclasses import dataclass
from functools import cached_property

from interpret_core.display.text import named
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.findings import Rules
from interpret_core.methods.report.findings.training_range import sides_beyond
from interpret_core.methods.report.result import ReportResult
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import association_notices
from interpret_core.planning.results import Scale
from interpret_core.planning.study import Study
from interpret_core.types import Label


@dataclass
class Evidence:
    study: Study
    # The report, still without its findings.
    report: ReportResult
    # The features that were seen to move the model, from the most important down.
    used: list[str]
    has_link: bool
    # The curves on the link scale, if the report's own curves are on another.
    link_dependence: EffectResult | None
    link_ale: EffectResult | None

    @cached_property
    def associated(self) -> list[Notice]:
        singles = [[column] for column in self.study.scope.positions(self.report.params.features)]
        return list(association_notices(self.study, singles, "", leaves_data=False))

    @cached_property
    def out_of_range(self) -> dict[str, str]:
        """Give the features that are idle only because the rows lie outside the training data."""
        features, used = self.study.scope.named(self.report.params.features), set(self.used)
        return sides_beyond(self.study, (name for name in features if name not in used))

    @property
    def link(self) -> str | None:
        link = self.study.model.final.link
        return link.kind if link and self.has_link else None

    def output_words(self, output: Label | None) -> str:
        if not self.study.scope.info.classes:
            return f"output {output}"
        return named([output]) if isinstance(output, str) else f"class {output}"

    def scale_words(self, scale: Scale) -> str:
        """Name a scale, to complete a phrase such as "on the scale of log-odds"."""
        info = self.study.scope.info
        if scale == "probability":
            return "probabilities"
        if scale == "prediction" or not self.has_link:
            return "anomaly scores" if info.statistic == "anomaly" else "predictions"
        if info.classes:
            is_logistic = self.link in ("logit", "softmax") and "probability" in info.abilities
            return "log-odds" if is_logistic else "decision scores"
        names = {"log": "logarithms", "logit": "log-odds"}
        return names.get(self.link or "", "the transformed target")


RULES = Rules[Evidence]("report")
