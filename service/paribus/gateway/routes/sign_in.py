"""The console's sign-in. It ends with a token that the browser sends as it would a key."""

from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from paribus.gateway.context import Services
from paribus.gateway.http.bodies import json_reply, read_body
from paribus.gateway.routes.uploads import validated
from paribus.schemas.requests import Strict

if TYPE_CHECKING:
    from paribus.gateway.http.sign_on import SignOn

router = APIRouter(prefix="/sign-in", include_in_schema=False)


class _Start(Strict):
    # Only the browser knows the console's address behind a proxy. The provider checks it.
    redirect_uri: str = Field(max_length=2000, pattern=r"^https?://[!-~]+/signed-in$")


class _Finish(_Start):
    code: str = Field(max_length=10_000)
    verifier: str = Field(max_length=128)


class _SignedIn(BaseModel):
    token: str
    tenants: list[str]


@router.post("/start")
async def start_sign_in(request: Request) -> Response:
    sign_on, form = await _read(request)
    return json_reply(await sign_on.start(validated(_Start, form).redirect_uri))


@router.post("/finish")
async def finish_sign_in(request: Request) -> Response:
    sign_on, form = await _read(request)
    token, tenants = await sign_on.finish(**validated(_Finish, form).model_dump())
    return json_reply(_SignedIn(token=token, tenants=tenants))


async def _read(request: Request) -> tuple["SignOn", dict[str, str]]:
    services: Services = request.app.state.services
    if services.access.sign_on is None:
        raise HTTPException(404)
    body = await read_body(request, services.settings)
    return services.access.sign_on, dict(parse_qsl(body.decode(errors="replace")))
