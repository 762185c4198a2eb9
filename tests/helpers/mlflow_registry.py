"""A team's side of MLflow, through MLflow's own client."""

import json
from contextlib import suppress
from pathlib import Path

from support.stack import eventually

WEBHOOK_SECRET = "secret-of-the-webhook"


class Registry:
    def __init__(self, url, webhook_url):
        import mlflow  # slow, and only one of the test processes needs it

        mlflow.set_tracking_uri(url)
        self.mlflow, self.client, self.url = mlflow, mlflow.MlflowClient(), url
        self._webhook_url = webhook_url

    def connect(self):
        """With the event of a tag too, which Paribus's own tags fire."""
        events = ["model_version.created", "model_version_alias.created", "model_version_tag.set"]
        self.client.create_webhook("paribus", self._webhook_url, events, secret=WEBHOOK_SECRET)

    def disconnect(self):
        for webhook in self.client.list_webhooks():
            self.client.delete_webhook(webhook.webhook_id)

    def log(self, model, name=None, flavor="sklearn", inputs=None, experiment=None, **options):
        if inputs is not None:
            options["signature"] = self.mlflow.models.infer_signature(inputs)
        with self.mlflow.start_run(experiment_id=experiment):
            return getattr(self.mlflow, flavor).log_model(
                model, name="model", registered_model_name=name, pip_requirements=[], **options
            )

    def register(self, name, logged, **tags):
        """Another version of what is logged already, which is much quicker."""
        with suppress(self.mlflow.MlflowException):
            self.client.create_registered_model(name)
        tags = {f"paribus.{tag}": value for tag, value in tags.items()}
        source = {"source": logged.model_uri, "model_id": logged.model_id}
        return int(self.client.create_model_version(name, **source, tags=tags).version)

    def log_files(self, files, experiment=None):
        """A model as MLflow 2 keeps it, among the artifacts of its run. Gives its URI."""
        run = self.client.create_run(experiment or "0").info.run_id
        for name, text in files.items():
            self.client.log_text(run, text, f"model/{name}")
        return f"runs:/{run}/model"

    def tags(self, name, version, method, status="succeeded"):
        """A method's tags, once they have this status."""

        def read():
            tags, prefix = self.client.get_model_version(name, version).tags, f"paribus.{method}."
            own = {k.removeprefix(prefix): v for k, v in tags.items() if k.startswith(prefix)}
            return own if own.get("status") == status else None

        return eventually(read)

    def written(self, run_id, job, folder):
        """The page and the result that a job put into a run."""
        path = Path(self.client.download_artifacts(run_id, "paribus", str(folder)))
        page, result = (path / f"{job['method']}-{job['id']}.{end}" for end in ("html", "json"))
        return page.read_text("utf-8"), json.loads(result.read_text("utf-8"))
