"""/, a page of recent jobs. It holds no data itself, so it needs no key."""

from importlib.resources import files

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from interpret_core.display.page import POLICY, STYLE, script_source

router = APIRouter(include_in_schema=False)

_STATIC = files("paribus.gateway.web") / "static"
_SCRIPT = (_STATIC / "home.js").read_text("utf-8")
_PAGE = (
    (_STATIC / "home.html")
    .read_text("utf-8")
    .replace("/* page.css */", STYLE)
    .replace("/* home.js */", _SCRIPT)
)
# A report that is fetched with a key opens under this page's policy, so that extends the report's.
_POLICY = f"{POLICY} {script_source(_SCRIPT)}; connect-src 'self'; frame-ancestors 'none'"


@router.get("/")
async def home() -> HTMLResponse:
    return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _POLICY})
