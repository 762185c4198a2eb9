import re

import jsonschema
import pytest
import yaml

from interpret_core.methods import METHODS
from paribus.gateway.http import examples
from support.stack import ROOT
from tools.write_openapi import document, render


def validate(instance, schema):
    jsonschema.validate(instance, {**schema, "components": document()["components"]})


def test_the_committed_document_is_current():
    committed = yaml.safe_load((ROOT / "openapi.yaml").read_text())
    assert committed == yaml.safe_load(render()), "run: python -m tools.write_openapi"


@pytest.mark.parametrize("name", examples.SCHEMAS)
def test_the_examples_of_replies_fit_their_schemas(name):
    schema = document()["components"]["schemas"][name]
    validate(schema["examples"][0], schema)


def test_every_method_has_an_example_request_that_fits():
    body = document()["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]
    assert list(body["examples"]) == list(METHODS)
    for example in body["examples"].values():
        validate(example["value"], body["schema"])


def test_every_error_is_documented_as_a_problem():
    operations = [operation for path in document()["paths"].values() for operation in path.values()]
    errors = [
        reply for o in operations for status, reply in o["responses"].items() if status >= "400"
    ]
    assert {tuple(reply["content"]) for reply in errors} == {("application/problem+json",)}


def test_real_replies_fit_the_document(api, shop):
    api.ended(job := api.start(*shop, "partial_dependence", ice=2))
    for route, id in [
        ("models/{id}", shop[0]),
        ("datasets/{id}", shop[1]),
        ("jobs/{id}", job),
        ("jobs/{id}/result", job),
        ("jobs", ""),
    ]:
        reply = document()["paths"][f"/v1/{route}"]["get"]["responses"]["200"]
        validate(
            api.get(f"/v1/{route}".format(id=id)).json(),
            reply["content"]["application/json"]["schema"],
        )


def test_the_docs_page_needs_nothing_from_the_internet(api):
    page = api.get("/docs").text
    links = re.findall(r"(?:src|href)=\"([^\"]+)\"", page)
    assert len(links) == 3
    assert not re.search("https?://", page)
    assert all(api.get(link).is_success for link in links)
    assert api.get("/openapi.json").json() == document()


def descriptions(node):
    if isinstance(node, dict):
        if isinstance(node.get("description"), str):
            yield node["description"]
        node = list(node.values())
    for part in node if isinstance(node, list) else ():
        yield from descriptions(part)


def test_each_description_stands_alone():
    """Generated clients and editors show a field without its neighbours."""
    leaning = (
        r"(Likewise|Ditto|Similarly|Also|And|Or|Then|The same|As|Of|Its|Their|Those|These|That)\b"
    )
    found = set(descriptions(document()))
    assert len(found) > 100
    assert sorted(text for text in found if re.match(leaning, text)) == []
