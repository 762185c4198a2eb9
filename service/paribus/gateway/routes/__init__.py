"""One module of routes per resource."""

from paribus.gateway.routes import datasets, jobs, models

# Routes are tried in order, and most requests poll a job.
API_ROUTERS = [jobs.router, models.router, datasets.router]
