"""Prometheus metrics. No label names a tenant, a model or a dataset."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate

from prometheus_client import (
    CollectorRegistry,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from paribus.store.statistics import JOB_BUCKETS_MS, Figures

_REQUEST_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_COUNTERS = {
    "ended": ("paribus_jobs", "Jobs that have ended.", ("method", "status")),
    "failures": ("paribus_failures", "Jobs and inspections that failed.", ("kind", "code")),
    "retries": ("paribus_retries", "Work that went back into a queue.", ("cause",)),
}


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        requests = Histogram(
            "paribus_request_seconds",
            "Requests to this gateway, with any wait that they asked for.",
            ("method", "route", "status"),
            registry=self._registry,
            buckets=_REQUEST_BUCKETS,
        )
        self._series = cache(requests.labels)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._series(method, route, status).observe(seconds)

    def render(self, figures: Figures | None) -> bytes:
        return generate_latest(self._registry) + generate_latest(_Store(figures))


class _Store(Collector):
    def __init__(self, figures: Figures | None) -> None:
        self._figures = figures

    def collect(self) -> Iterator[Metric]:
        figures = self._figures
        yield GaugeMetricFamily("paribus_store_up", "Whether Redis answers.", figures is not None)
        if figures is None:
            return
        yield GaugeMetricFamily("paribus_workers", "Live workers.", figures.workers)
        yield GaugeMetricFamily("paribus_running", "Work that a worker holds.", figures.running)
        yield _by_queue("paribus_queue_depth", "Work that waits.", figures.depth)
        yield _by_queue(
            "paribus_queue_age_seconds", "The age of the oldest that waits.", figures.age
        )
        pending = GaugeMetricFamily("paribus_errands_pending", "What is owed.", labels=["errand"])
        for errand, count in figures.pending.items():
            pending.add_metric([errand], count)
        yield pending
        for counted, (name, meaning, labels) in _COUNTERS.items():
            counter = CounterMetricFamily(name, meaning, labels=labels)
            for values, count in figures.counted(counted).items():
                counter.add_metric(values, count)
            yield counter
        yield _job_times(figures)


def _by_queue(name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=["queue"])
    for queue, value in values.items():
        gauge.add_metric([queue], value)
    return gauge


def _job_times(figures: Figures) -> Metric:
    histogram = HistogramMetricFamily(
        "paribus_job_seconds",
        "From a job's first start to its result.",
        labels=["method", "engine"],
    )
    bounds: Sequence[str] = [*(str(bound / 1000) for bound in JOB_BUCKETS_MS), "+Inf"]
    buckets = figures.counted("bucket")
    for labels, milliseconds in figures.counted("milliseconds").items():
        counts = accumulate(buckets.get((*labels, str(place)), 0) for place in range(len(bounds)))
        histogram.add_metric(labels, list(zip(bounds, counts, strict=True)), milliseconds / 1000)
    return histogram
