"""The file that `PARIBUS_KEYS_FILE` names: hashed keys, each with a tenant, a name and a role."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator

from paribus.config.roles import AccessRole


class KeysFileError(Exception):
    """The file cannot be used. The message names the cause, and quotes nothing from the file."""


class NamedKey(BaseModel):
    # A misspelt `expires_at` must not make a key last for ever.
    model_config = ConfigDict(extra="forbid", frozen=True)

    tenant: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]
    name: Annotated[str, Field(pattern=r"^[\w.@+-]([\w.@+ -]{0,98}[\w.@+-])?$")]
    role: AccessRole
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    expires_at: AwareDatetime | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= datetime.now(UTC)


class KeysFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    keys: list[NamedKey]

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        if len({(key.tenant, key.name) for key in self.keys}) < len(self.keys):
            raise ValueError("two keys of one tenant have the same name")
        if len({key.sha256 for key in self.keys}) < len(self.keys):
            raise ValueError("two keys have the same hash")
        return self


def hash_key(key: bytes) -> str:
    """A fast hash is enough, since a key is 256 random bits and not a password."""
    return hashlib.sha256(key).hexdigest()


def read_keys(path: Path) -> list[NamedKey]:
    try:
        return KeysFile.model_validate_json(path.read_text("utf-8-sig")).keys
    except OSError as error:
        raise KeysFileError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise KeysFileError(f"{path} is damaged: it is not UTF-8") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"/{step}" for step in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise KeysFileError(f"{path} is damaged{place and f' at {place}'}: {cause}") from None
