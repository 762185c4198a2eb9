"""A real OpenID provider on loopback, which can be stopped and come back with another key."""

import time
from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import httpx
from oidc_provider_mock import User, run_server_in_thread

from support.stack import free_port

CLIENT_ID = "paribus"
GROUPS = (
    "Risk Team:risk:writer,urn:risk:leads:risk:admin,auditors:risk:reader,auditors:pricing:reader"
)
PEOPLE = {
    "writer": {"email": "writer@example.com", "groups": ["Risk Team", "others"]},
    "lead": {"email": "lead@example.com", "groups": ["urn:risk:leads", "Risk Team"]},
    "auditor": {"preferred_username": "<i>auditor</i>", "groups": "auditors"},
    "unchecked": {"email": "lead@example.com", "email_verified": False, "groups": ["auditors"]},
    "stranger": {"email": "stranger@example.com", "groups": ["others"]},
}


class Provider(ExitStack):
    def __init__(self):
        super().__init__()
        self.port = free_port()
        self.issuer = f"http://localhost:{self.port}"

    def start(self, token_seconds=3600):
        """Each start makes a new signing key."""
        self.close()
        people = [User(sub=sub, claims=claims) for sub, claims in PEOPLE.items()]
        age = timedelta(seconds=token_seconds)
        self.enter_context(
            run_server_in_thread(self.port, access_token_max_age=age, user_claims=people)
        )
        return self

    @property
    def settings(self):
        return {
            "oidc_issuer": self.issuer,
            "oidc_client_id": CLIENT_ID,
            "oidc_client_secret": "secret-of-the-client",
            "oidc_audiences": "paribus-api",
            "oidc_groups": GROUPS,
        }

    def code(self, url, person):
        reply = httpx.post(url, data={"sub": person}, timeout=60, trust_env=False)
        return parse_qs(urlsplit(reply.headers["location"]).query)["code"][0]

    def token(self, person, audience=CLIENT_ID):
        """Get an ID token as a program would, with no help from the service."""
        back = {"redirect_uri": "http://localhost/back"}
        query = back | {"client_id": audience, "response_type": "code", "nonce": time.time_ns()}
        query["scope"] = "openid profile email"
        code = self.code(httpx.URL(f"{self.issuer}/oauth2/authorize", params=query), person)
        form = back | {"grant_type": "authorization_code", "code": code}
        url = f"{self.issuer}/oauth2/token"
        reply = httpx.post(url, data=form, auth=(audience, "any"), timeout=60, trust_env=False)
        return reply.json()["id_token"]
