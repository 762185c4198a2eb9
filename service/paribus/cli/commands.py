"""What `explain`, `compare`, `jobs` and `usage` do. Each gives its exit code."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from interpret_core import InputError, Result
from interpret_core.display.text import printable
from interpret_core.errors import suggestion
from interpret_core.methods import METHODS
from interpret_core.methods.gating import FailOn, GatedJob
from interpret_core.models.info import ModelOptions
from interpret_core.planning.following import cleared_parts
from interpret_core.planning.functions import parse_params
from interpret_core.planning.params import Params
from interpret_core.planning.rule import DecisionRule
from interpret_core.tables import ReadOptions
from paribus.cli import terminal
from paribus.cli.in_process import compute
from paribus.cli.served import check_served, is_served, register
from paribus.client import Client, ServiceError
from paribus.schemas.records import Job, Model
from paribus.schemas.spelling import parse_labels
from paribus.schemas.tidy_csv import as_csv

_FAILED, _FOUND, _NO_SERVICE = 1, 3, 4
_NO_SERVICE_CODES = ("unreachable", "unavailable", "unexpected_reply", "unauthorized")
_LOOK_SECONDS = 2
_SUFFIXES = (".html", ".svg", ".png", ".csv")
_ROWS_SUFFIXES = (".parquet", ".csv")


def guarded(command: Callable[[Namespace], int], options: Namespace) -> int:
    """What can be foreseen ends in one line, not in a traceback."""
    try:
        code = command(options)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _FAILED
    except (InputError, ServiceError, OSError) as error:
        message, code = str(error), _FAILED
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        if isinstance(error, ServiceError) and error.code in _NO_SERVICE_CODES:
            code = _NO_SERVICE
            if error.code == "unauthorized":
                message = "The service wants another key. Put a valid one in PARIBUS_API_KEY."
        if (option := getattr(error, "option", None)) in ReadOptions.model_fields:
            message += f" On the command line, write it as --read {option}=VALUE."
        print(f"paribus: {printable(message)}", file=sys.stderr)
        return code


def explain(options: Namespace) -> int:
    params, told = _checked_request(options), _model_options(options)
    reading = parse_params(ReadOptions, dict(options.read))
    targets = options.target
    target = targets[0] if targets and len(targets) == 1 else targets
    origin = {"Model": options.model, "Against": options.against, "Dataset": options.dataset}
    origin |= {"Target": ", ".join(targets or ()), "Weight": options.weight}
    origin |= {"Offset": options.offset, "Reference": options.reference}
    with terminal.progress_bar() as progress:
        if options.url:
            origin["Job"], result = _ask_service(options, target, told, reading, params, progress)
        else:
            result = compute(options, target, told, reading, params, progress)
    terminal.show_result(result, options.json)
    _write(result, options.out, origin)
    _check_fail_on(options, getattr(result, "params"), DecisionRule())  # noqa: B009
    has_change = any(getattr(s, "change", None) is not None for s in getattr(result, "scores", ()))
    findings = getattr(result, "findings", ())
    found, cause = FailOn(options.fail_on).judge(result.method, findings, has_change)
    if found:
        codes = dict.fromkeys(one.code for one in found)
        print(f"paribus: found {', '.join(codes)}.", file=sys.stderr)
    elif cause:
        raise InputError("target_required", cause)
    return _FOUND if found else 0


def list_jobs(options: Namespace) -> int:
    filters = ("status", "method", "model", "dataset", "since", "before")
    with Client(options.url) as client:
        jobs = client.jobs(**{name: getattr(options, name) for name in filters})
        terminal.show_jobs(list(islice(jobs, options.limit)), options.json)
        if next(jobs, None):
            print("There are older jobs. Raise --limit to see them.", file=sys.stderr)
    return 0


def set_decision(options: Namespace) -> int:
    with Client(options.url) as client:
        terminal.show_rule(client.set_decision(options.model, options.decision), options.json)
    return 0


def show_usage(options: Namespace) -> int:
    with Client(options.url) as client:
        terminal.show_usage(client.usage(), options.json)
    return 0


def show_job(options: Namespace) -> int:
    if options.out:
        _check_out(options.out)
    if options.rows_out:
        _check_out(options.rows_out, "--rows-out", _ROWS_SUFFIXES)
    with Client(options.url) as client:
        job = client.job(options.id)
        terminal.show_job(job, options.json)
        has_no_result = job.status in ("failed", "cancelled")
        if options.out or has_no_result or (job.finished_at and not options.json):
            result = client.result(job)
            if not options.json:
                terminal.show_result(result, as_json=False)
            if options.out:
                _write(result, options.out, {"Job": job.id})
        if options.rows_out:
            client.save_rows(job, options.rows_out)
    return 0


def cancel_job(options: Namespace) -> int:
    with Client(options.url) as client:
        terminal.show_job(client.cancel(options.id), options.json)
    return 0


def _checked_request(options: Namespace) -> Params:
    """Refuse now what would otherwise show only after the work."""
    method = options.method
    if method not in METHODS or not all(getattr(options, r) for r in METHODS[method].models[1:]):
        advice = "Use `paribus compare`." if method in METHODS else suggestion(method, METHODS)
        raise InputError("invalid_params", f"`explain` has no method {method!r}. {advice}")
    if METHODS[method].needs_target and not (options.dataset and options.target):
        raise InputError(
            "target_required",
            f"{method} scores predictions. Give a table, and name its true values with --target.",
        )
    check_served(options)
    _check_out(options.out)
    if options.against and "against" not in METHODS[method].given_models(vars(options).get):
        raise InputError("invalid_params", f"{method} takes no second model. Leave --against out.")
    if options.reference and "reference" not in METHODS[method].datasets:
        raise InputError(
            "invalid_params", f"{method} takes no second table. Leave --reference out."
        )
    inputs = [options.model, options.against, options.dataset, options.reference]
    _check_spared(inputs, options.out, "--out")
    if options.rows_out:
        if not METHODS[method].has_row_values:
            message = f"{method} gives no values for each row. Add --method shapley."
            raise InputError("invalid_params", message)
        _check_out(options.rows_out, "--rows-out", _ROWS_SUFFIXES)
        _check_spared([*inputs, options.out], options.rows_out, "--rows-out")
    params: Params = parse_params(METHODS[method].params_type, dict(options.param))
    rule = parse_params(DecisionRule, options.decision or {})
    # A stored model may bring a rule of its own, which shows only in the result.
    is_stored = options.url and not Path(options.model).exists()
    _check_fail_on(options, params, None if is_stored and options.decision is None else rule)
    return params


def _check_fail_on(options: Namespace, params: Params, rule: DecisionRule | None) -> None:
    """A rule that is not known yet may give any part."""
    stated = dict.fromkeys(DecisionRule.model_fields, True) if rule is None else rule.stated
    own = {k: v for k, v in params if k not in stated or v or k in cleared_parts(params)}
    job = GatedJob(options.method, stated | own, bool(options.reference))
    FailOn(options.fail_on).check([job], f"{options.method} job", "Name them in --reference.")


def _model_options(options: Namespace) -> ModelOptions:
    if options.runtime and not options.url:
        raise InputError("invalid_params", "--runtime names a service's Python. Give --url too.")
    if options.trust and options.url:
        raise InputError(
            "invalid_params",
            "--trust is for this process, and a service decides by its PARIBUS_PICKLE_TENANTS. "
            "Leave out --trust or --url.",
        )
    given = {
        "features": options.features,
        "classes": options.classes and parse_labels(options.classes),
        "missing_value": options.missing_value,
        "runtime": options.runtime,
    }
    return parse_params(ModelOptions, given)


def _check_spared(names: Iterable[str | Path | None], out: Path, flag: str) -> None:
    for file in map(Path, filter(None, names)):
        exist = file.exists() and out.exists()
        if file.samefile(out) if exist else file.resolve() == out.resolve():
            raise InputError("invalid_params", f"{flag} would overwrite {out}. Name another.")


def _check_out(out: Path, flag: str = "--out", suffixes: Sequence[str] = _SUFFIXES) -> None:
    if out.suffix.lower() not in suffixes:
        raise InputError("invalid_params", f"End {flag} in one of {', '.join(suffixes)}.")
    if not out.parent.is_dir():
        raise InputError("invalid_params", f"There is no folder {out.parent}. Make it first.")


def _ask_service(
    options: Namespace,
    target: str | list[str] | None,
    told: ModelOptions,
    reading: ReadOptions,
    params: Params,
    progress: Callable[[int, int], None],
) -> tuple[str, Result]:
    model, against, dataset, reference = (
        Path(name) if name and (Path(name).is_file() or Path(name, "MLmodel").is_file()) else name
        for name in (options.model, options.against, options.dataset, options.reference)
    )
    given = told.model_dump(exclude_none=True)
    if given and not any(isinstance(one, Path) or is_served(one) for one in (model, against)):
        raise InputError(
            "invalid_params",
            "--features, --classes, --missing-value and --runtime go with a model's file. "
            "Give the file, or upload it again with them.",
        )
    if options.read and not any(isinstance(one, Path) for one in (dataset, reference)):
        message = "--read goes with a table's file. Give the file, or leave --read out."
        raise InputError("invalid_params", message)
    with Client(options.url) as client:
        table, second = (
            client.upload_dataset(one, temporary=True, **reading.model_dump())
            if isinstance(one, Path)
            else one
            for one in (dataset, reference)
        )

        def registered(one: Path | str | None) -> Model | str | None:
            if isinstance(one, Path):
                return client.upload_model(one, temporary=True, **given)
            return register(client, one, table, given, options) if one and is_served(one) else one

        model_there, against_there = registered(model), registered(against)
        job = client.submit(
            model_there,
            table,
            method=options.method,
            target=target,
            weight=options.weight,
            offset=options.offset,
            predictions=options.predictions,
            against=against_there,
            reference=second,
            decision=options.decision,
            **params.model_dump(exclude_unset=True),
        )
        try:
            _wait(client, job, progress)
        except KeyboardInterrupt:
            with suppress(ServiceError):
                client.cancel(job)
            raise
        if options.rows_out:
            client.save_rows(job, options.rows_out)
        return job.id, client.result(job)


def _wait(client: Client, job: Job, progress: Callable[[int, int], None]) -> None:
    """A wait that could last for ever must not look like work."""
    said = set()
    while job.is_pending:
        if job.waiting and job.waiting.reason != "turn" and job.waiting.detail not in said:
            said.add(job.waiting.detail)
            terminal.note(f"{job.id} waits. {job.waiting.detail}")
        try:
            job = client.wait(job, timeout=_LOOK_SECONDS, progress=progress)
        except TimeoutError:
            job = client.job(job)


def _write(result: Result, out: Path, origin: dict[str, str]) -> None:
    match out.suffix.lower():
        case ".html":
            out.write_bytes(result.to_html(origin).encode())
        case ".csv":
            out.write_bytes(as_csv(result).encode())
        case _:
            result.plot().save(out)
    print(f"Wrote {printable(out)}", file=sys.stderr)
