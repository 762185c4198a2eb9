"""One module of routes per resource."""

from paribus.gateway.routes import (
    audit,
    datasets,
    explanations,
    gate,
    jobs,
    models,
    results,
    sign_in,
    subscriptions,
    usage,
    webhooks,
)
from paribus.gateway.web import console

# Routes are tried in order, and most requests poll a job.
_MODULES = (
    jobs,
    explanations,
    results,
    models,
    datasets,
    subscriptions,
    gate,
    usage,
    audit,
    webhooks,
    sign_in,
    console,
)
API_ROUTERS = [one.router for one in _MODULES]
