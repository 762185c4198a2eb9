"""What a program may rely on, as facts of the form `owner :: detail`."""

import argparse
import inspect
from importlib import import_module
from unittest import mock

import yaml
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

import interpret_core
import paribus
from interpret_core.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS
from paribus.cli import main
from paribus.config.settings import Settings
from paribus.gateway.http.metrics import Metrics
from paribus.store.statistics import Statistics

_PACKAGES = ("interpret_core", "paribus")
_SPECIAL = ("__init__", "__enter__", "__exit__", "_repr_html_", "_repr_mimebundle_", "_repr_svg_")


def surface(checkout):
    document = yaml.safe_load((checkout / "openapi.yaml").read_text())
    parts = [
        *map(_exports, _PACKAGES),
        _errors(),
        _command(_parser()),
        _settings(),
        _routes(document),
        _schemas(document),
        (("classification metrics", name) for name in CLASSIFICATION_METRICS),
        (("regression metrics", name) for name in REGRESSION_METRICS),
        _prometheus(),
    ]
    return {f"{owner} :: {detail}" for part in parts for owner, detail in part}


def breaks(released, today):
    """A released fact that is gone, or a new demand by something that was released."""
    owners = {fact.partition(" :: ")[0] for fact in released}
    gone = {fact for fact in released - today if " :: requires " not in fact}
    demands = {fact for fact in today - released if " :: requires " in fact}
    return sorted(gone | {fact for fact in demands if fact.partition(" :: ")[0] in owners})


def _exports(package):
    module = import_module(package)
    for name in module.__all__:
        yield package, name
        value = getattr(module, name)
        describe = _class if inspect.isclass(value) else _function
        yield from describe(f"{package}.{name}", value)


def _class(owner, kind):
    exported = [getattr(interpret_core, name) for name in interpret_core.__all__]
    for base in kind.__mro__[1:]:
        if base in exported or base is BaseModel or issubclass(base, BaseException):
            yield owner, f"is a {base.__name__}"
    for name, field in getattr(kind, "model_fields", {}).items():
        yield owner, f"has {name}"
        if field.is_required():
            yield owner, f"requires {name}"
    own = [base for base in kind.__mro__ if base.__module__.startswith(_PACKAGES)]
    for name in {name for base in own for name in vars(base)} - {"model_config"}:
        if name in _SPECIAL or not name.startswith("_"):
            yield owner, f"has {name}"
            if inspect.isroutine(member := getattr(kind, name, None)):
                yield from _function(f"{owner}.{name}", member)


def _function(owner, function):
    for place, (name, one) in enumerate(inspect.signature(function).parameters.items()):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield owner, f"takes {one.kind.description} arguments"
            continue
        if one.kind != one.KEYWORD_ONLY:
            yield owner, f"takes {name} at {place}"
        if one.kind != one.POSITIONAL_ONLY:
            yield owner, f"takes {name}"
        yield owner, f"requires {name}" if one.default is one.empty else f"{name} = {one.default!r}"


def _errors():
    """Their attributes are on the instances."""
    for error in (interpret_core.InputError("code", "text"), paribus.ServiceError("code", "text")):
        for name in vars(error):
            yield f"a raised {type(error).__name__}", f"has {name}"


def _parser():
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        main([])
    return parse.call_args.args[0]


def _command(parser):
    owner = f"$ {parser.prog}"
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _command(command)
            continue
        for name in action.option_strings or [f"argument {positionals.index(action)}"]:
            yield owner, f"takes {name}" + (" alone" if action.nargs == 0 else " with a value")
            yield from ((owner, f"{name} may be {choice}") for choice in action.choices or ())
            if isinstance(action, argparse._AppendAction):
                yield owner, f"{name} may be repeated"
            if action.required:
                yield owner, f"requires {name}"
            elif action.default and name not in ("--workers", "-h", "--help", "--version"):
                yield owner, f"{name} = {action.default}"  # that of --workers is the machine's


def _settings():
    for name, field in Settings.model_fields.items():
        variable = f"{Settings.model_config['env_prefix']}{name.upper()}"
        if field.is_required():
            yield "settings", f"requires {variable}"
        else:
            yield "settings", f"{variable} = {field.default or None}"


def _routes(document):
    for path, operations in document["paths"].items():
        for verb, operation in operations.items():
            owner = f"{verb.upper()} {path}"
            yield owner, f"is called {operation['operationId']}"
            for one in operation.get("parameters", ()):
                name = f"{one['name']} in {one['in']}"
                yield from ((owner, f"{name}{fact}") for fact in _values(one["schema"]))
                if one.get("required"):
                    yield owner, f"requires {name}"
            messages = {"request": operation.get("requestBody", {})} | operation["responses"]
            for role, message in messages.items():
                yield owner, role
                yield from ((owner, f"{role} has {name}") for name in message.get("headers", ()))
                for media, content in message.get("content", {}).items():
                    for fact in ("", *_values(content.get("schema", {}))):
                        yield owner, f"{role} {media}{fact}"


def _schemas(document):
    for name, schema in document["components"]["schemas"].items():
        yield "schemas", name
        yield from ((f"schema {name}", fact.strip()) for fact in _values(schema))
        # Replies may gain fields that are always there, but may not lose any.
        verb = "requires" if name.endswith(("Request", "Params")) else "always has"
        yield from ((f"schema {name}", f"{verb} {field}") for field in schema.get("required", ()))


def _values(schema):
    """What it may hold, in such a form that a wider schema only adds facts."""
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _values(option)
    if "$ref" in schema:
        yield f" may be {schema['$ref'].rpartition('/')[2]}"
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        yield from (f" may be {choice!r}" for choice in choices)
    elif "type" in schema:
        yield f" may be {schema['type']}"
    if "default" in schema:
        yield f" = {schema['default']!r}"
    inner = {f".{name}": one for name, one in schema.get("properties", {}).items()}
    inner |= {"[]": schema.get("items"), "{}": schema.get("additionalProperties")}
    for step, one in inner.items():
        if isinstance(one, dict):
            yield from (step + fact for fact in list(_values(one)) or [""])


def _prometheus():
    metrics, queues = Metrics(), {"quick": 1}
    metrics.observe("GET", "/", 200, 0.1)
    counted = ["ended a b", "failures a b", "retries a", "bucket a b 0", "milliseconds a b"]
    counts = dict.fromkeys(counted, 1)
    statistics = Statistics(
        depth=queues, age=queues, pending=queues, running=1, workers=1, counts=counts
    )
    for family in text_string_to_metric_families(metrics.render(statistics).decode()):
        for sample in family.samples:
            if sample.name.startswith("paribus_"):
                yield "Prometheus", f"{family.type} {sample.name} {sorted(sample.labels)}"
