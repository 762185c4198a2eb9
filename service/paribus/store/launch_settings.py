"""The settings that a command checks before it spends seconds on importing the library."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from redis import ConnectionPool

_KEY_ENTRY = re.compile(r"([A-Za-z0-9_.-]{1,64}):([!-~]+)")


class LaunchSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PARIBUS_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    redis_url: str | None = Field(default=None, repr=False)
    data_dir: Path = Path(".paribus")
    blob_url: str | None = None
    # From each key to its tenant.
    api_keys: Annotated[dict[str, str], NoDecode] = Field(default={}, repr=False)
    allow_anonymous: bool = False
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_either_case(cls, level: Any) -> str:
        return str(level).lower()

    @field_validator("api_keys", mode="before")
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

    @field_validator("redis_url")
    @classmethod
    def _is_redis_url(cls, url: str | None) -> str | None:
        try:
            if url is not None:
                ConnectionPool.from_url(url)  # parses, and does not connect
        except ValueError:  # whose message may quote a part of the password
            raise ValueError(
                "must be a redis://, rediss:// or unix:// URL, with any password percent-encoded"
            ) from None
        return url

    @field_validator("blob_url")
    @classmethod
    def _is_bucket_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"s3://[\w.-]+(/[\w.=-]+)*/?", url):
            raise ValueError("must be s3://bucket or s3://bucket/prefix; credentials go in AWS_*")
        if url is not None and find_spec("obstore") is None:
            raise ValueError("needs the s3 extra: pip install 'paribus[s3]'")
        return url
