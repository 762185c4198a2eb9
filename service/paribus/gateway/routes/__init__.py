"""One module of routes per resource."""

from paribus.gateway.routes import datasets, jobs, models, subscriptions, webhooks
from paribus.gateway.web import home

# Routes are tried in order, and most requests poll a job.
API_ROUTERS = [one.router for one in (jobs, models, datasets, subscriptions, webhooks, home)]
