"""Prometheus metrics. No label names a tenant, a model or a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from prometheus_client import Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector, CollectorRegistry

from paribus.store.statistics import JOB_BUCKETS_MS, Statistics

_REQUEST_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_GAUGES = {
    "depth": ("paribus_queue_depth", "Work that waits.", "queue"),
    "age": ("paribus_queue_age_seconds", "The age of the oldest that waits.", "queue"),
    "waiting": ("paribus_waiting", "Work that waits, by its kind of model.", "ability"),
    "pending": ("paribus_errands_pending", "Deliveries that are pending.", "errand"),
}
_COUNTERS = {
    "ended": ("paribus_jobs", "Jobs that have ended.", ("method", "status")),
    "failures": ("paribus_failures", "Jobs and inspections that failed.", ("kind", "code")),
    "retries": ("paribus_retries", "Work that went back into a queue.", ("cause",)),
}


class Metrics:
    def __init__(self) -> None:
        self._collectors = CollectorRegistry()
        ProcessCollector(registry=self._collectors)
        requests = Histogram(
            "paribus_request_seconds",
            "Requests to this gateway, with any wait that they asked for.",
            ("method", "route", "status"),
            registry=self._collectors,
            buckets=_REQUEST_BUCKETS,
        )
        self._series = cache(requests.labels)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._series(method, route, status).observe(seconds)

    def render(self, statistics: Statistics | None, n_explainers: int) -> bytes:
        return generate_latest(self._collectors) + generate_latest(_Store(statistics, n_explainers))


@dataclass(eq=False)
class _Store(Collector):
    statistics: Statistics | None
    n_explainers: int

    def collect(self) -> Iterator[Metric]:
        statistics = self.statistics
        yield GaugeMetricFamily(
            "paribus_store_up", "Whether Redis answers.", statistics is not None
        )
        if statistics is None:
            return
        yield GaugeMetricFamily("paribus_workers", "Live workers.", statistics.workers)
        yield GaugeMetricFamily("paribus_explainers", "Live explainers.", self.n_explainers)
        yield GaugeMetricFamily("paribus_running", "Work that a worker holds.", statistics.running)
        yield GaugeMetricFamily(
            "paribus_unserved", "Work that no live worker can serve.", statistics.unserved
        )
        yield GaugeMetricFamily(
            "paribus_postponed", "Work that waits out an outage.", statistics.postponed
        )
        for field, (name, meaning, label) in _GAUGES.items():
            gauge = GaugeMetricFamily(name, meaning, labels=[label])
            for value, number in getattr(statistics, field).items():
                gauge.add_metric([value], number)
            yield gauge
        for counted, (name, meaning, labels) in _COUNTERS.items():
            counter = CounterMetricFamily(name, meaning, labels=labels)
            for values, count in statistics.counted(counted).items():
                counter.add_metric(values, count)
            yield counter
        yield _job_times(statistics)


def _job_times(statistics: Statistics) -> Metric:
    histogram = HistogramMetricFamily(
        "paribus_job_seconds",
        "From a job's first start to its result.",
        labels=["method", "engine"],
    )
    bounds: Sequence[str] = [*(str(bound / 1000) for bound in JOB_BUCKETS_MS), "+Inf"]
    buckets = statistics.counted("bucket")
    for labels, milliseconds in statistics.counted("milliseconds").items():
        counts = accumulate(buckets.get((*labels, str(place)), 0) for place in range(len(bounds)))
        histogram.add_metric(labels, list(zip(bounds, counts, strict=True)), milliseconds / 1000)
    return histogram
