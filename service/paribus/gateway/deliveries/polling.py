"""Reading the registry at intervals, so that no version depends on a webhook."""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from redis import RedisError

from interpret_core.errors import InputError
from paribus.config import logs
from paribus.gateway.context import Services
from paribus.gateway.mlflow.addresses import matches, may_reach, require_some_access
from paribus.schemas.problems import Problem, Unavailable
from paribus.schemas.records import Fields
from paribus.schemas.subscriptions import Subscription
from paribus.store.subscriptions import Sighting

log = logging.getLogger(__name__)

_LOOK_AGAIN_SECONDS = 0.5
# Polls overlap, because clocks differ and a version may appear some time after its creation.
_OVERLAP_MS = 600 * 1000
# Pages shift when versions are deleted, and models are renamed, so all is read again this often.
_FULL_READ_MS = 3600 * 1000


class _Snapshot(NamedTuple):
    versions: dict[str, dict[int, int]]
    """This holds the time at which each recent version of each model was created."""
    aliases: dict[str, dict[str, int]]


class _Watch:
    """One subscription, and how far it has read."""

    def __init__(self, fields: Fields, now: int) -> None:
        self.fields, self.rule = fields, Subscription.from_fields(fields)
        self._since, polled = int(fields["since"]), int(fields.get("polled", 0))
        self._is_first = not polled
        self.backfills = self._is_first and self.rule.backfill != "none"
        is_full = polled // _FULL_READ_MS != now // _FULL_READ_MS
        # The time of creation of the oldest version that concerns it.
        if self.rule.alias:
            self.horizon = self._since if self._is_first else now
        else:
            oldest = 0 if self.backfills or self.rule.backfill == "all" else self._since
            self.horizon = oldest if is_full else max(oldest, polled - _OVERLAP_MS)

    def names(self, registry: _Snapshot) -> Iterable[str]:
        known = registry.aliases if self.rule.alias else registry.versions
        pattern = self.rule.registered_model
        return (name for name in known if matches(pattern, name))

    def sightings(self, registry: _Snapshot, name: str) -> Iterator[Sighting]:
        created = registry.versions.get(name, {})
        if alias := self.rule.alias:
            if version := registry.aliases[name].get(alias):
                # MLflow does not say when an alias was set, but it was after the version was made.
                is_old = self._is_first and created.get(version, 0) < self._since
                yield Sighting(name, version, alias, is_old=is_old)
            return
        old = {version for version, time in created.items() if time < self._since}
        left_out = set() if self.rule.backfill == "all" else old - {max(old, default=0)}
        for version, time in sorted(created.items()):
            if time >= self.horizon and version not in left_out:
                yield Sighting(name, version, time=time, is_old=version in old)


async def poll_registry(services: Services) -> None:
    """Every gateway runs this, and one of them claims each poll. A repeat would do no harm."""
    store = services.subscriptions
    while True:
        try:
            if now := await store.claim_poll(services.settings.mlflow_poll_seconds):
                await _poll(services, now)
                await _release_deleted(services, now)
        except (RedisError, OSError, InputError, Unavailable):
            pass  # Requests and probes report a store that fails.
        except Exception:
            log.exception("An error was not foreseen")
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)


async def _poll(services: Services, now: int) -> None:
    store = services.subscriptions
    watches = [_Watch(fields, now) for fields in await store.watching()]
    if not watches:
        return
    try:
        registry = await _read(services, watches)
    except Unavailable as error:
        log.warning("Could not poll MLflow: %s", error.message, extra=logs.fields(code=error.code))
        for watch in watches:
            await _note_failure(services, watch, error)
        return
    for watch in watches:
        tenant, rule = watch.fields["tenant"], watch.fields["record"]
        try:
            require_some_access(services.settings, tenant, watch.rule.registered_model)
        except InputError as error:  # The operator has taken the access away.
            await _note_failure(services, watch, error)
            continue
        names = (one for one in watch.names(registry) if may_reach(services.settings, tenant, one))
        sightings = [one for name in names for one in watch.sightings(registry, name)]
        await store.trigger(
            watch.fields, "poll", sightings, rule=rule, read_at=now, backfills=watch.backfills
        )
        await store.annotate(watch.fields, polled=str(now), poll_error="null")


async def _release_deleted(services: Services, now: int) -> None:
    """A version's newest report is kept only for as long as MLflow has the version."""
    store = services.subscriptions
    for tenant, uri in await store.versions_to_confirm(now):
        name, _, number = uri.removeprefix("models:/").rpartition("/")
        is_deleted = False
        try:
            await services.mlflow.describe_version(name, int(number))
        except InputError as error:
            is_deleted = error.code == "not_found"
        await store.settle_version(tenant, uri, is_deleted)


async def _note_failure(services: Services, watch: _Watch, error: InputError | Unavailable) -> None:
    problem = Problem.of(error.code, error.message).model_dump_json()
    await services.subscriptions.annotate(watch.fields, poll_error=problem)


async def _read(services: Services, watches: list[_Watch]) -> _Snapshot:
    """Aliases are read first, so that the time of each version that they name is read too."""
    registry, horizon = _Snapshot({}, {}), min(watch.horizon for watch in watches)
    token, has_more = None, any(watch.rule.alias for watch in watches)
    while has_more:
        models = await services.mlflow.list_aliases(token)
        registry.aliases.update(models.items)
        token, has_more = models.next_token, bool(models.next_token)
    token, has_more = None, True
    while has_more:
        versions = await services.mlflow.list_versions(token)
        for one in versions.items:
            registry.versions.setdefault(one.name, {})[one.number] = one.created
        token = versions.next_token
        is_past = versions.is_newest_first and any(one.created < horizon for one in versions.items)
        has_more = bool(token) and not is_past
    return registry
