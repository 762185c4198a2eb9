"""From any result to its sections, and to one picture of them."""

from interpret_core.display.chart import Chart, Spec
from interpret_core.display.sections import (
    Section,
    effect_section,
    importance_sections,
    interaction_sections,
    selection_section,
)
from interpret_core.display.style import CONFIG
from interpret_core.display.summaries import compare_sections, report_sections
from interpret_core.methods.compare.result import CompareResult
from interpret_core.methods.effects.interaction import InteractionResult
from interpret_core.methods.report.result import ReportResult
from interpret_core.methods.selection.plan import SelectionResult
from interpret_core.planning.results import EffectResult, ImportanceResult, Result

_SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
_CHANNELS = ("color", "fill", "stroke", "strokeDash", "shape")


def sections(result: Result) -> list[Section]:
    match result:
        case ReportResult():
            return list(report_sections(result))
        case CompareResult():
            return list(compare_sections(result))
        case ImportanceResult():
            return list(importance_sections(result))
        case EffectResult():
            return [effect_section(result)]
        case InteractionResult():
            return list(interaction_sections(result))
        case SelectionResult():
            return [selection_section(result)]
    raise TypeError(f"A {type(result).__name__} has no sections.")


def as_chart(spec: Spec) -> Chart:
    return Chart({"$schema": _SCHEMA, "config": CONFIG} | spec)


def picture(result: Result) -> Chart:
    charts = [chart for section in sections(result) for chart in section.charts]
    apart = {"scale": dict.fromkeys(_CHANNELS, "independent")}
    return as_chart({"concat": charts, "columns": 3, "spacing": 32, "resolve": apart})
