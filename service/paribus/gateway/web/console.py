"""The console's pages. They are one shell, which holds no data and so needs no key."""

from functools import cache
from importlib.resources import files
from inspect import getdoc

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from interpret_core.display.page import SCRIPT, STYLE
from interpret_core.methods import METHODS
from interpret_core.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS, own_losses
from interpret_core.metrics.words import metric_words

router = APIRouter(include_in_schema=False)

_PAGES = (
    "/",
    "/new",
    "/row",
    "/not-found",
    "/audit",
    "/signed-in",
    *(f"/{k}{id}" for k in ("jobs", "models", "datasets", "decisions") for id in ("", "/{id}")),
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'self'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_MEDIA_TYPES = {"js": "text/javascript", "css": "text/css"}
_FILES = {"page.css": STYLE, "tooltips.js": SCRIPT} | {
    file.name: file.read_text("utf-8") for file in (files(__package__) / "static").iterdir()
}


async def page(request: Request) -> HTMLResponse:
    has_sign_on = bool(request.app.state.services.settings.oidc_issuer)
    return HTMLResponse(_shell(len(request.path_params), has_sign_on), headers=_HEADERS)


for _path in _PAGES:
    router.add_api_route(_path, page)


@router.get("/console/{name}")
async def static_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    return Response(_FILES[name], media_type=_MEDIA_TYPES[name.split(".")[-1]], headers=_HEADERS)


@cache
def _shell(depth: int, has_sign_on: bool) -> str:
    """Its addresses are relative, so that a proxy may put the service under any path."""
    methods = {
        name: {
            "purpose": (getdoc(plan) or "").partition("\n")[0],
            "roles": [*plan.models, *plan.optional_models, *plan.datasets],
            "needed": [*plan.models, *["dataset"] * plan.needs_dataset],
            "has_findings": bool(plan.finding_codes),
            "has_rows": plan.has_row_values,
            "tables": [*plan.result_type.tables],
        }
        for name, plan in METHODS.items()
    }
    names = [*CLASSIFICATION_METRICS, *REGRESSION_METRICS, *own_losses.NAMES]
    metrics = {name: metric_words(name, capital=True) for name in names}
    loader = PackageLoader(__package__, "")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {}  # the methods keep their order
    return templates.get_template("console.html").render(
        root="../" * depth or "./",
        has_sign_on=has_sign_on,
        words={
            "methods": methods,
            "metrics": metrics,
            "class_metrics": [*CLASSIFICATION_METRICS],
            "parameters": sorted({n for p in METHODS.values() for n in p.params_type.model_fields}),
        },
    )
