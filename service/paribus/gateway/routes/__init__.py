"""One module of routes per resource."""

from paribus.gateway.routes import datasets, jobs, models, pictures, subscriptions, webhooks
from paribus.gateway.web import home

# Routes are tried in order, and most requests poll a job.
API_ROUTERS = [
    jobs.router,
    models.router,
    datasets.router,
    pictures.router,
    subscriptions.router,
    webhooks.router,
    home.router,
]
