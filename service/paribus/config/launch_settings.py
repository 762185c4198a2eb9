"""The settings that a command checks before it spends seconds on importing the library."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from paribus.config.grants import Grants, each
from paribus.config.redis_url import RedisUrl
from paribus.config.roles import ROLES, AccessRole

# Workers load strangers' models, so they are not given the variables that start like these.
GATEWAY_VARIABLES = (
    "PARIBUS_API_KEYS",
    "PARIBUS_READ_ONLY_KEYS",
    "PARIBUS_KEYS_FILE",
    "PARIBUS_OIDC_",
    "PARIBUS_CALLBACK_",
    "PARIBUS_MLFLOW_",
    "MLFLOW_",
    "DATABRICKS_",
    # The gateway reads MLflow's artifacts from these clouds. Workers never do.
    "AZURE_",
    "GOOGLE_",
    "GCLOUD_",
    "CLOUDSDK_",
    "B2_",
)
# Workers are given these only if the blobs are in a bucket.
BUCKET_VARIABLES = ("AWS_",)

_HOST = r"([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?"
_SEGMENTS = r"(/(?!\.\.?(/|$))[^/]+)"
_HOSTS = each("host or tenant:host:port", rf"(?![0-9]+$){_HOST}")
_MODELS = each("name, in which * stands for any text", r"[^/:]+")
_PREFIXES = each(
    "s3://bucket/folder or tenant:file:///folder",
    rf"(s3://[\w.-]+{_SEGMENTS}*|file://{_SEGMENTS}+)/?",
)
_SECRETS = each(
    "whsec_ and at least 24 bytes in base64",
    r"whsec_([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?",
)
_CREDENTIALS = each(
    "https://host:port=Bearer TOKEN, or with any other value of the Authorization header",
    rf"https?://{_HOST}=[!-~][ -~]*",
)
MODEL_KINDS = ("files", "sandboxes", "endpoints")
_RUNTIME_ENTRY = re.compile(r"([A-Za-z0-9_.-]{1,64}):(/.+)")
_GROUP_ENTRY = re.compile(rf"(.+):([A-Za-z0-9_.-]{{1,64}}):({'|'.join(ROLES)})")
_ISSUER = rf"(https://{_HOST}|http://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?)(/[\w.~%/-]*)?"
_KEY_ENTRY = re.compile(r"([A-Za-z0-9_.-]{1,64}):([!-~]+)")


class LaunchSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PARIBUS_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    redis_url: str | None = Field(default=None, repr=False)
    data_dir: Path = Path(".paribus")
    blob_url: str | None = None
    keys_file: Path | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(default=None, repr=False)
    oidc_audiences: Annotated[tuple[str, ...], NoDecode] = ()
    oidc_groups: Annotated[tuple[tuple[str, str, AccessRole], ...], NoDecode] = ()
    oidc_groups_claim: str = "groups"
    oidc_issuer: str | None = None
    # From each key to its tenant.
    api_keys: Annotated[dict[str, str], NoDecode] = Field(default={}, repr=False)
    read_only_keys: Annotated[dict[str, str], NoDecode] = Field(default={}, repr=False)
    allow_anonymous: bool = False
    public_url: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    worker_serves: Annotated[tuple[str, ...], NoDecode] = MODEL_KINDS

    mlflow_url: str | None = None
    mlflow_models: Annotated[Grants, NoDecode, _MODELS] = Grants()
    mlflow_webhook_secret: str | None = Field(default=None, repr=False)
    callback_hosts: Annotated[Grants, NoDecode, _HOSTS] = Grants()
    callback_secrets: Annotated[Grants, NoDecode, _SECRETS] = Field(default=Grants(), repr=False)
    dataset_prefixes: Annotated[Grants, NoDecode, _PREFIXES] = Grants()
    endpoint_hosts: Annotated[Grants, NoDecode, _HOSTS] = Grants()
    endpoint_credentials: Annotated[Grants, NoDecode, _CREDENTIALS] = Field(
        default=Grants(), repr=False
    )

    pickle_tenants: Annotated[tuple[str, ...], NoDecode] = ()
    # From each name to its Python.
    runtimes: Annotated[dict[str, Path], NoDecode] = {}

    @property
    def identifies_callers(self) -> bool:
        return bool(self.api_keys or self.keys_file or self.oidc_issuer)

    def allows_pickles(self, tenant: str) -> bool:
        return tenant in self.pickle_tenants or "*" in self.pickle_tenants

    @field_validator("pickle_tenants", mode="before")
    @classmethod
    def _are_tenants(cls, value: Any) -> Any:
        tenants = value.replace(",", " ").split() if isinstance(value, str) else value
        if not all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}|\*", tenant) for tenant in tenants):
            raise ValueError("must be tenants' names with commas between them, or * for all")
        return tenants

    @field_validator("runtimes", mode="before")
    @classmethod
    def _are_pythons(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        entries = [_RUNTIME_ENTRY.fullmatch(entry.strip()) for entry in value.split(",")]
        pythons = {entry[1]: entry[2] for entry in entries if entry}
        if len(pythons) < len(entries):
            raise ValueError("must be name:/path/to/python, with commas between different names")
        return pythons

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_either_case(cls, level: Any) -> str:
        return str(level).lower()

    @field_validator("worker_serves", mode="before")
    @classmethod
    def _are_model_kinds(cls, value: Any) -> Any:
        named = value.replace(",", " ").split() if isinstance(value, str) else value
        if not named or not set(named) <= set(MODEL_KINDS):
            raise ValueError(f"must be one or more of {','.join(MODEL_KINDS)}")
        return named

    @field_validator("api_keys", "read_only_keys", mode="before")
    @classmethod
    def _split_entries(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        tenants: dict[str, str] = {}
        for place, entry in enumerate(value.split(","), 1):
            if not (found := _KEY_ENTRY.fullmatch(entry.strip())):
                raise ValueError(
                    f"entry {place} must be tenant:key, with a tenant of letters, digits, '_', '.' "
                    "or '-' and a key of ASCII without spaces"
                )
            if tenants.setdefault(found[2], found[1]) != found[1]:
                raise ValueError(f"entry {place} has another tenant's key; give each its own")
        return tenants

    @field_validator("read_only_keys")
    @classmethod
    def _differ_from_api_keys(cls, keys: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        others = info.data.get("api_keys")  # None if they have a fault of their own
        has_named = info.data.get("keys_file") or info.data.get("oidc_issuer")
        if keys and others == {} and not has_named:
            raise ValueError("needs PARIBUS_API_KEYS too, or nobody could write")
        if keys.keys() & (others or {}).keys():
            raise ValueError("has a key that is in PARIBUS_API_KEYS too; give each its own")
        return keys

    @field_validator("oidc_audiences", mode="before")
    @classmethod
    def _split_audiences(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("oidc_groups", mode="before")
    @classmethod
    def _are_groups(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        entries = [_GROUP_ENTRY.fullmatch(entry.strip()) for entry in value.split(",")]
        if None in entries:
            raise ValueError(
                f"entry {entries.index(None) + 1} must be group:tenant:role, and the roles are "
                + ", ".join(ROLES)
            )
        return [entry.groups() for entry in entries if entry]

    @field_validator("oidc_issuer")
    @classmethod
    def _is_issuer(cls, url: str | None, info: ValidationInfo) -> str | None:
        # A setting that has a fault of its own is absent, and is not blamed again.
        others = [
            info.data[name] for name in ("oidc_client_id", "oidc_groups") if name in info.data
        ]
        if url is None and any(others):
            raise ValueError("is needed with the other PARIBUS_OIDC_ settings")
        if url is None:
            return None
        if not re.fullmatch(_ISSUER, url):
            raise ValueError("must be the provider's https:// URL, or an http:// one on loopback")
        if not all(others):
            raise ValueError("needs PARIBUS_OIDC_CLIENT_ID and PARIBUS_OIDC_GROUPS too")
        _require_extra("oidc", "joserfc")
        return url

    @field_validator("redis_url")
    @classmethod
    def _is_redis_url(cls, url: str | None) -> str | None:
        if url is not None:
            RedisUrl.parse(url)
        return url

    @field_validator("blob_url")
    @classmethod
    def _is_bucket_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"s3://[\w.-]+(/[\w.=-]+)*/?", url):
            raise ValueError("must be s3://bucket or s3://bucket/prefix; credentials go in AWS_*")
        if url is not None:
            _require_extra("s3", "obstore")
        return url

    @field_validator("mlflow_url")
    @classmethod
    def _is_server_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not re.fullmatch(rf"https?://{_HOST}(/[\w.~/-]*)?|databricks-uc(://[\w.-]+)?", url):
            raise ValueError(
                "must be an http:// or https:// URL, or databricks-uc; credentials go in MLFLOW_* "
                "or DATABRICKS_*"
            )
        _require_extra("mlflow", "mlflow")
        return url.rstrip("/")

    @field_validator("public_url")
    @classmethod
    def _is_own_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(rf"https?://{_HOST}(/[\w.~/-]*)?", url):
            raise ValueError("must be the http:// or https:// URL at which people open the console")
        return url and url.rstrip("/")

    @field_validator("dataset_prefixes")
    @classmethod
    def _can_be_read(cls, prefixes: Grants) -> Grants:
        if any(prefix.startswith("s3:") for _, prefix in prefixes):
            _require_extra("s3", "obstore")
        return prefixes


def _require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise ValueError(f"needs the {extra} extra: pip install 'paribus[{extra}]'")
