"""Which findings reject a model. The promotion gate and `--fail-on` both decide here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from interpret_core.errors import InputError, suggestion
from interpret_core.methods import METHODS
from interpret_core.methods.findings import KINDS, NO_SCORES, REFERENCE_NO_SCORES
from interpret_core.planning.results import Finding

_EVERY_WARNING = "warning"


class GatedJob(NamedTuple):
    """What is known of a job before it runs."""

    method: str
    params: Mapping[str, Any]
    """The parameters that the job names. The others have their defaults."""
    has_reference: bool

    def param(self, name: str) -> Any:
        default = METHODS[self.method].params_type.model_fields[name].default
        return self.params.get(name, default)

    @property
    def has_earlier_rows(self) -> bool:
        """Without a reference, drift by period takes the first period as one."""
        return self.has_reference or (self.method == "drift" and self.param("by") is not None)


class Judgement(NamedTuple):
    """A result passes if nothing rejects it and it is not undecided."""

    rejecting: list[Finding]
    undecided: str | None = None
    """Why the result can neither pass nor be rejected."""


@dataclass(frozen=True)
class FailOn:
    """The codes that reject a model, and the codes that never do."""

    codes: Sequence[str]
    allow: Sequence[str] = ()

    def check(self, jobs: Sequence[GatedJob], job_name: str, reference_advice: str) -> None:
        """Refuse a code that none of the jobs looks for, since such a gate would never close.

        A refusal calls each job a `job_name`. `reference_advice` says how to give a reference.
        """
        for code in [*(code for code in self.codes if code != _EVERY_WARNING), *self.allow]:
            if code not in KINDS:
                advice = suggestion(code, [_EVERY_WARNING, *KINDS])
                if code == _EVERY_WARNING:
                    advice = "Name each finding that is to be allowed."
                raise InputError("invalid_params", f"There is no finding {code!r}. {advice}")
        for code in self.codes:
            if reason := _why_not_sought(code, jobs, job_name, reference_advice):
                raise InputError("invalid_params", reason)

    def judge(self, method: str, findings: Iterable[Finding], has_change: bool) -> Judgement:
        """Judge one result. `has_change` says whether any of its scores has a `change`."""
        scored = [KINDS[c] for c in self.codes if c in KINDS and KINDS[c].needs_scores]
        compared = [kind.code for kind in scored if kind.needs_reference]
        # A model must not pass merely because the score that a code rests on is missing.
        fatal = set(self.codes)
        fatal |= {NO_SCORES.code} if scored else set()
        fatal |= {REFERENCE_NO_SCORES.code} if compared else set()
        rejecting = [
            one
            for one in findings
            if {one.code, one.severity} & fatal and one.code not in self.allow
        ]
        # A method that has no finding for missing scores shows their lack in the scores alone.
        own = METHODS[method].finding_codes
        blind = [code for code in compared if code in own and NO_SCORES.code not in own]
        if blind and not (rejecting or has_change):
            advice = "Give both the dataset and the reference a target."
            return Judgement([], f"{blind[0]} needs scores. {advice}")
        return Judgement(rejecting)


def is_sought(code: str, jobs: Sequence[GatedJob]) -> bool:
    return _why_not_sought(code, jobs, "", "") is None


def unsought_warnings(jobs: Sequence[GatedJob]) -> list[str]:
    """List the warnings that none of the jobs looks for, from the gravest down."""
    kinds = sorted(KINDS.values(), key=lambda kind: (kind.rank, kind.code))
    return [k.code for k in kinds if k.severity == "warning" and not is_sought(k.code, jobs)]


def _why_not_sought(
    code: str, jobs: Sequence[GatedJob], job_name: str, reference_advice: str
) -> str | None:
    methods = [
        name
        for name, plan in METHODS.items()
        if code in plan.finding_codes or (code == _EVERY_WARNING and plan.finding_codes)
    ]
    if not (jobs := [job for job in jobs if job.method in methods]):
        return f"No {job_name} finds {code!r}. Use a method that does: {', '.join(methods)}."
    if code == _EVERY_WARNING:
        return None
    kind = KINDS[code]
    if not (jobs := [job for job in jobs if job.has_earlier_rows or not kind.needs_reference]):
        return f"{code} is looked for only against earlier rows. {reference_advice}"
    if (name := kind.needs_parameter) and not any(job.param(name) for job in jobs):
        return f"{code} is looked for only with the parameter {name!r}. Set it for a {job_name}."
    return None
