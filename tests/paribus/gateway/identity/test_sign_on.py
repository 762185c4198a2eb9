"""Single sign-on against a real OpenID provider, by programs and in a browser."""

import base64
import json
import time

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey
from playwright.sync_api import expect
from pydantic import ValidationError

from paribus import Client
from paribus.config.launch_settings import LaunchSettings
from support.audit import breaks_in
from support.cluster import gateway, up
from support.samples import uniform
from support.stack import PARIBUS, assert_problem, environment, redis_server
from tests.helpers.providers import Provider
from tests.paribus.gateway.web.conftest import Console

pytestmark = pytest.mark.xdist_group("sign_on")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """A gateway alone, since nothing here is computed. It starts while the provider is away."""
    folder = tmp_path_factory.mktemp("sign_on")
    with Provider() as provider, redis_server() as (url, _):
        settings = {"redis_url": url, "data_dir": folder / "data", "api_keys": "risk:a-key"}
        part = gateway(folder, [*PARIBUS, "gateway"], environment(**settings, **provider.settings))
        with up([part]):
            yield part.api, provider


@pytest.fixture
def provider(stack):
    return stack[1].start()


@pytest.fixture
def ask(stack):
    def asked(token, path="/v1/usage", method="GET", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return stack[0].request(
            method, path, headers={"Authorization": f"Bearer {token}"} | headers
        )

    return asked


def who(reply):
    return tuple(reply.json()[name] for name in ("tenant", "actor", "role"))


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def part(fields):
    return base64.urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")


def test_groups_give_tenants_and_roles(stack, provider, ask):
    assert who(ask(provider.token("writer"))) == ("risk", "writer@example.com", "writer")
    assert who(ask(provider.token("lead", "paribus-api"))) == (
        "risk",
        "lead@example.com",
        "admin",
    )
    assert who(ask(provider.token("unchecked"))) == ("risk", "unchecked", "reader")
    assert_problem(ask(provider.token("stranger")), 403, "forbidden", "PARIBUS_OIDC_GROUPS")
    with Client(str(stack[0].base_url), provider.token("auditor"), tenant="pricing") as client:
        assert client.usage().tenant == "pricing"
    writer = provider.token("writer")
    assert_problem(ask(writer, Paribus_Tenant="pricing"), 403, "forbidden", "your tenants: risk")
    assert_problem(ask(writer, "/v1/subscriptions", "POST"), 403, "forbidden", "the role admin")
    entry = ask("a-key", "/v1/audit").json()["items"][0]
    actor = entry["actor"], entry["actor_type"], entry["actor_id"]
    assert actor == ("writer@example.com", "sign_on", "writer")


def test_a_bad_token_gets_401_with_its_cause(provider, ask):
    head, _, signature = (good := provider.token("writer")).split(".")
    claims = claims_of(good)
    with Provider() as other:
        foreign = other.start().token("lead")
    for token, cause in [
        (provider.token("lead", "another-service"), "addressed to another service"),
        (foreign, "another issuer"),
        (f"{part({'alg': 'none'})}.{part(claims)}.", "not signed with"),
        (f"{part({'alg': 'HS256'})}.{part(claims)}.{signature}", "not signed with"),
        (f"{head}.{part(claims)}.", "not signed by"),
        (f"{head}.{part(claims | {'groups': ['urn:risk:leads']})}.{signature}", "not signed by"),
        (jwt.encode({"alg": "RS256"}, claims, RSAKey.generate_key()), "not signed by"),
        (f"{head}.{part(claims | {'nbf': time.time() + 600})}.{signature}", "no valid 'nbf'"),
        *((f"{head}.{part(body)}.{signature}", "malformed") for body in ({}, [1], {"exp": "x"})),
        *((text, "malformed") for text in ("..", "a.b.c", f"{part([])}.{part(claims)}.x")),
    ]:
        assert_problem(ask(token), 401, "unauthorized", cause)
    assert ask(good).is_success


def test_keys_and_known_tokens_work_while_the_provider_is_away(stack, provider, ask):
    assert ask(token := provider.token("writer")).is_success
    back = {"redirect_uri": "http://localhost/signed-in"}
    provider.close()
    assert ask(token[:-8]).status_code == 401  # which makes the gateway ask the provider
    assert ask("a-key").is_success
    assert ask(token).is_success
    reply = stack[0].post("/sign-in/finish", data=back | {"code": "c", "verifier": "v"})
    assert_problem(reply, 503, "unavailable", "use an API key")


def test_only_the_browser_that_began_a_sign_in_can_finish_it(stack, provider):
    back = {"redirect_uri": "http://localhost/signed-in"}
    own, other = (stack[0].post("/sign-in/start", data=back).json() for _ in range(2))
    form = back | {"code": provider.code(own["url"], "lead"), "verifier": other["verifier"]}
    for cause in ("another sign-in", "invalid_grant"):
        assert_problem(stack[0].post("/sign-in/finish", data=form), 401, "unauthorized", cause)


@pytest.fixture
def page(stack, browser):
    context = browser.new_context(viewport={"width": 340, "height": 700})
    context.set_default_timeout(60_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    # The provider's own page names a style sheet on the internet.
    context.route(lambda url: url.startswith("https:"), lambda route: route.abort())
    page = context.new_page()
    page.root = str(stack[0].base_url).rstrip("/")
    yield page
    context.close()
    assert not errors


def sign_in(page, person):
    page.get_by_role("button", name="Sign in with your organisation").click()
    page.get_by_role("button", name=person, exact=True).click()


def test_a_person_signs_in_reads_the_log_and_signs_out(stack, provider, page):
    with stack[0].with_key(provider.token("writer")) as api:
        dataset = api.add_table(uniform(5), name="loans")
    page.goto(f"{page.root}/audit?subject={dataset}")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    Console.assert_usable(page)
    sign_in(page, "auditor")
    expect(page.locator("#who")).to_contain_text("<i>auditor</i>, reader in")
    expect(page.locator(".entries li")).to_contain_text(["Dataset created by writer@example.com"])
    page.locator("summary").click()
    expect(page.get_by_text("loans")).to_be_visible()
    Console.assert_usable(page)
    page.get_by_role("link", name="Log").click()
    expect(page.get_by_label("Subject")).to_be_empty()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export JSON lines").click()
    entries = list(map(json.loads, download.value.path().read_text().splitlines()))
    assert (breaks_in(entries), entries[-1]["subject"]) == (0, dataset)
    with page.expect_navigation():
        page.get_by_label("Tenant").select_option("pricing")
    page.get_by_role("link", name="Log").click()
    expect(page.get_by_text("No entries match.")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert not page.evaluate("sessionStorage.getItem('paribus-key')")


def test_a_new_signing_key_is_followed_and_an_expired_sign_in_asks_again(provider, page, ask):
    page.goto(f"{page.root}/datasets")
    sign_in(page, "lead")
    expect(page.locator("#who")).to_contain_text("lead@example.com, admin in risk")
    old = page.evaluate("sessionStorage.getItem('paribus-key')")
    provider.start(token_seconds=8)
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, "writer")
    expect(page.locator("#who")).to_contain_text("writer@example.com, writer in risk")
    new = page.evaluate("sessionStorage.getItem('paribus-key')")
    assert_problem(ask(old), 401, "unauthorized", "not signed by")
    # The list asks again by itself, and so meets the token's end.
    expect(page.get_by_text("Your sign-in has expired.")).to_be_visible()
    assert_problem(ask(new), 401, "unauthorized", "has expired")
    sign_in(page, "writer")
    expect(page.get_by_role("heading", name="Datasets")).to_be_visible()


def test_a_sign_in_that_fails_says_why_and_a_key_still_opens_the_page(provider, page):
    page.goto(f"{page.root}/signed-in?code=planted&state=planted")
    expect(page.get_by_text("not begun in this tab")).to_be_visible()
    page.goto(f"{page.root}/models")
    sign_in(page, "Deny")
    expect(page.get_by_text("did not sign you in")).to_be_visible()
    sign_in(page, "stranger")
    expect(page.get_by_text("stranger@example.com is in no group")).to_be_visible()
    page.get_by_label("API key").fill("a-key")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    expect(page.locator("#who")).to_contain_text("PARIBUS_API_KEYS.1, admin in risk")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"oidc_issuer": "http://login.example.com"}, "https://"),
        ({"oidc_issuer": None}, "is needed with the other"),
        ({"oidc_client_id": None}, "needs PARIBUS_OIDC_CLIENT_ID"),
        ({"oidc_groups": "a:risk:admin,b:risk:root"}, "entry 2 must be group:tenant:role"),
    ],
)
def test_settings_that_would_guard_nothing_are_refused(changes, cause):
    with pytest.raises(ValidationError, match=cause):
        LaunchSettings(**Provider().settings | changes)
