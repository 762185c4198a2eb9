"""What the docs show and no test can run: its commands, routes, settings and codes must exist."""

import ast
import inspect
import json
import re
from functools import cache
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest

from interpret_core.methods import METHODS
from paribus import Client
from paribus.cli import make_parser
from paribus.config.settings import Settings
from paribus.schemas.problems import Problem
from support.stack import ROOT
from tests.docs.pages import PAGES, calls, spans, table_rows, text
from tools.write_openapi import document

_BODY_OPTIONS = {"-d", "--data", "--data-binary", "--json", "-F"}
_RAISERS = ("InputError", "Problem.of", "Refusal", "ServerFault", "Unreadable", "PermanentFailure")
# The gate reads this code from a trigger, and no client sees it.
_INTERNAL_CODES = {"no_rival"}


@cache
def sources():
    roots = ("interpret_core", "service", "worker")
    return [path.read_text("utf-8") for root in roots for path in (ROOT / root).rglob("*.py")]


def operation(verb, path):
    for route, operations in document()["paths"].items():
        if re.fullmatch(re.sub("{.*?}", "[^/]+", route), path) and verb.lower() in operations:
            return operations[verb.lower()]
    pytest.fail(f"There is no route {verb} {path}.")


def check_command(words):
    options = make_parser().parse_args(words)
    if hasattr(options, "param"):
        METHODS[options.method].params_type.model_validate(dict(options.param))


def check_curl(words):
    words = [re.sub(r"^(\$api|http://127.0.0.1:8000/v1)", "/v1", word) for word in words]
    for url in [urlsplit(word) for word in words if word.startswith("/v1/")]:
        following = dict(pairwise(words))
        verb = following.get("-X", "POST" if _BODY_OPTIONS & set(words) else "GET")
        found = operation(verb, url.path)
        assert parse_qs(url.query).keys() <= {one["name"] for one in found.get("parameters", ())}
        if (body := following.get("-d", "")).startswith("{"):
            schema = found["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(json.loads(body), schema | {"components": document()["components"]})


@pytest.mark.parametrize("page", PAGES)
def test_commands_routes_and_settings_exist(page):
    for words in calls(page, "paribus"):
        check_command(words)
    for words in calls(page, "curl"):
        check_curl(words)
    for verb, path in re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/v1/[^`? ]+)", text(page)):
        operation(verb, path)
    settings = {f"PARIBUS_{name.upper()}" for name in Settings.model_fields}
    for name in set(re.findall(r"PARIBUS_[A-Z_]*[A-Z]\b", text(page))) - settings:
        assert name == "PARIBUS_TEST_DATA" or any(f'"{name}"' in one for one in sources()), name


def test_the_commands_are_found():
    assert ["jobs", "cancel", "JOB"] in calls("docs/client.md", "paribus")
    assert len(list(calls("docs/api.md", "curl"))) == text("docs/api.md").count("curl ")


@pytest.mark.parametrize(
    ("check", "line", "failure"),
    [
        (check_command, "explain m d --gone", SystemExit),
        (check_command, "explain m d --method ale --param gone=1", ValueError),
        (check_curl, "$api/gone", pytest.fail.Exception),
        (check_curl, "$api/jobs?gone=1", AssertionError),
        (check_curl, '$api/gate -d {"uri":"a","gone":1}', jsonschema.ValidationError),
    ],
)
def test_a_name_that_is_gone_is_noticed(check, line, failure):
    with pytest.raises(failure):
        check(line.split())


def test_the_options_of_explain_are_those_listed(capsys):
    with pytest.raises(SystemExit):
        make_parser().parse_args(["explain", "--help"])
    offered = set(re.findall(r"(?m)^  (--[a-z-]+)", capsys.readouterr().out))
    rows = table_rows("docs/client.md", "## Command line")
    assert offered == {flag for cells in rows for flag in re.findall("--[a-z-]+", cells[0])}


def test_the_methods_of_the_client_are_those_listed():
    rows = table_rows("docs/client.md", "## Python client")
    listed = dict(re.findall(r"`(\w+)\((.*?)\)`", " ".join(cells[0] for cells in rows)))
    assert listed.keys() == {name for name in dir(Client) if name[0] != "_"} - {"close"}
    for name, arguments in listed.items():
        known = dict(inspect.signature(getattr(Client, name)).parameters)
        if name in ("explain", "compare"):  # they pass their other keywords on
            known |= inspect.signature(Client.submit).parameters
        assert set(re.findall(r"(?:^|, )\**(\w+)", arguments)) <= known.keys(), name


def test_every_method_is_listed_with_fields_of_its_result():
    rows = table_rows("docs/api.md", "## Results")
    listed = {
        name: spans(cells[1]) for cells in rows if cells[0][0] == "[" for name in spans(cells[0])
    }
    assert listed.keys() == METHODS.keys()
    for method, fields in listed.items():
        assert set(fields) <= METHODS[method].result_type.model_fields.keys(), method


def test_the_error_codes_are_those_of_the_source():
    rows = table_rows("docs/api.md", "## Errors")
    listed = {code: int(status) for status, codes, _ in rows for code in spans(codes)}
    assert listed == {code: Problem.of(code, "").status for code in listed}
    assert [code for code in listed if not any(f'"{code}"' in one for one in sources())] == []
    nodes = (node for one in sources() for node in ast.walk(ast.parse(one)))
    raised = {
        node.args[0].value
        for node in nodes
        if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant)
        if ast.unparse(node.func) in _RAISERS
    }
    assert raised - _INTERNAL_CODES - listed.keys() == set()
