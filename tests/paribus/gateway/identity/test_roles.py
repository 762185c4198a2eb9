"""Every route with every role. The routes come from the OpenAPI document, so none is forgotten."""

import re

import pytest

from support.stack import assert_problem

ROLES = ("explainer", "reader", "writer", "admin")
WITHOUT_KEY = {"GET /healthz", "GET /readyz", "POST /v1/webhooks/mlflow"}
FOR_ADMINS = r"(POST|PATCH|DELETE) /v1/subscriptions(/{id})?|(PUT|DELETE) /v1/models/{id}/decision"


def allowed_roles(route):
    """The rule as the docs state it, apart from whatever a route declares."""
    if route == "POST /v1/explanations":
        return ["explainer", "writer", "admin"]
    if re.fullmatch(FOR_ADMINS, route):
        return ["admin"]
    return ["reader", "writer", "admin"] if route.startswith("GET ") else ["writer", "admin"]


def routes(service):
    paths = service.api.get("/openapi.json").json()["paths"]
    return {
        f"{method.upper()} {path}": operation
        for path, methods in paths.items()
        for method, operation in methods.items()
    }


def test_only_the_probes_and_the_webhook_need_no_role(service):
    found = routes(service)
    assert {route for route, one in found.items() if "x-role" not in one} == WITHOUT_KEY
    for route in found.keys() - WITHOUT_KEY:
        assert found[route]["x-role"] == allowed_roles(route)[0], route


@pytest.mark.parametrize("role", ROLES)
def test_every_route_admits_its_roles_and_logs_each_refusal(service, ann, role):
    newest = ann.get("/v1/audit?limit=1").json()["items"][0]["id"]
    absent, refused = "job_" + "0" * 24, []
    with service.api.with_key(f"named-{role}") as api:
        for route in sorted(routes(service).keys() - WITHOUT_KEY):
            method, path = route.split()
            # The body is not even JSON, so a role is checked before it is read.
            reply = api.request(method, re.sub(r"{\w+}", absent, path), content="{")
            if role in (allowed := allowed_roles(route)):
                assert reply.status_code in (200, 404, 422), (route, reply.text)
            else:
                assert_problem(reply, 403, "forbidden", f"needs the role {' or '.join(allowed)}\\.")
                details = {"attempt": route, "role": role, "needs": allowed[0]}
                refused.append((absent if "{" in path else route, details))
    query = {"actor": f"the {role}", "action": "access.refused", "limit": 1000}
    logged = [
        one for one in ann.get("/v1/audit", params=query).json()["items"] if one["id"] > newest
    ]
    assert [(one["subject"], one["details"]) for one in reversed(logged)] == refused
    assert bool(refused) == (role != "admin")


def test_an_explainer_gets_explanations_and_a_reader_does_not(service, line):
    body = {"model": line[0], "reference": line[1], "rows": [{"a": 0.1, "b": 0.2, "c": 0.3}]}
    for role, status in {"explainer": 200, "reader": 403}.items():
        with service.api.with_key(f"named-{role}") as api:
            assert api.post("/v1/explanations", json=body).status_code == status


def test_the_keys_of_the_two_variables_have_roles_and_can_be_told_apart(service):
    for key, name, role in [
        ("secret-of-ann", "PARIBUS_API_KEYS.1", "admin"),
        ("secret:2", "PARIBUS_API_KEYS.2", "admin"),
        ("reader-of-ann", "PARIBUS_READ_ONLY_KEYS.1", "reader"),
    ]:
        with service.api.with_key(key) as api:
            usage = api.get("/v1/usage").json()
        assert (usage["tenant"], usage["actor"], usage["role"]) == ("ann", name, role)


def test_a_key_cannot_ask_for_another_tenant(ann):
    reply = ann.get("/v1/usage", headers={"Paribus-Tenant": "bob"})
    assert_problem(reply, 403, "forbidden", "one of your tenants: ann")
