"""One module of routes per resource."""

from paribus.gateway.routes import datasets, home, jobs, models, pictures

# Routes are tried in order, and most requests poll a job.
API_ROUTERS = [jobs.router, models.router, datasets.router, pictures.router, home.router]
