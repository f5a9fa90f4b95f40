"""Counters in memory that every worker shares, and their text for Prometheus."""

import mmap
from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate, product

_PROTOCOLS = ("milter", "spamd", "rspamd", "http", "private")
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1, 5)

# Name: (type, help, the values of each label).
_FAMILIES: dict[str, tuple[str, str, dict[str, tuple[str, ...]]]] = {
    "messages_total": (
        "counter",
        "Messages classified. Unscored ones were too large, met a failure or were cut off.",
        {"protocol": _PROTOCOLS, "verdict": ("spam", "ham", "unsure", "unscored")},
    ),
    "rejected_total": ("counter", "Messages that the mail server was told to reject.", {}),
    "lessons_total": (
        "counter",
        "Lessons taught or erased through the daemon.",
        {"outcome": ("new", "corrected", "known", "forgotten")},
    ),
    "failures_total": ("counter", "Failures inside the daemon. Each is logged.", {}),
    "connections": ("gauge", "Open connections.", {"protocol": _PROTOCOLS}),
    "connections_dropped_total": (
        "counter",
        "Connections that the daemon cut.",
        {"reason": ("idle", "connections", "memory", "protocol")},
    ),
    "workers": ("gauge", "Workers that are serving.", {}),
    "worker_restarts_total": ("counter", "Workers started in place of one that ended.", {}),
    "workers_frozen_total": ("counter", "Workers that were killed for not responding.", {}),
    "reloads_total": ("counter", "Reloads of the settings.", {"outcome": ("done", "refused")}),
    "log_lines_lost_total": ("counter", "Lines left out of a log that was not being read.", {}),
}
_OF_THE_STORE = {
    "ready": "1 if the readiness check passes.",
    "database_up": "0 if the PostgreSQL server cannot be reached.",
    "disk_full": "1 if the store's disk has too little room to learn and forget.",
    "disk_free_bytes": "The room left on the store's disk.",
    "store_bytes": "The size of the store's files on this host.",
    "model_age_seconds": "The time since the shared model was last saved.",
}
_SERIES = [
    (name, *values)
    for name, (_, _, labels) in _FAMILIES.items()
    for values in product(*labels.values())
]
_COLUMNS = {series: column for column, series in enumerate(_SERIES)}
_FIRST_BUCKET = len(_SERIES)
_MICROSECONDS = _FIRST_BUCKET + len(_SECONDS) + 1
_HEARTBEATS = _MICROSECONDS + 1
_WIDTH = _HEARTBEATS + 1


class Metrics:
    """A row per process, so none needs a lock. A new worker carries on the row of a dead one."""

    def __init__(self, workers: int) -> None:
        self._cells = memoryview(mmap.mmap(-1, 8 * _WIDTH * (workers + 1))).cast("q")
        # Until `use_row`, the supervisor's.
        self._row = self._row_of(workers)

    def use_row(self, worker: int) -> None:
        self._row = self._row_of(worker)

    def clear_gauges(self, worker: int) -> None:
        row = self._row_of(worker)
        row[_HEARTBEATS] = 0
        for series, column in _COLUMNS.items():
            if _FAMILIES[series[0]][0] == "gauge":
                row[column] = 0

    def beat(self) -> None:
        self._row[_HEARTBEATS] += 1

    def heartbeats(self, worker: int) -> int:
        """0 until the worker serves."""
        return self._row_of(worker)[_HEARTBEATS]

    def add(self, *series: str, amount: int = 1) -> None:
        self._row[_COLUMNS[series]] += amount

    def classified(self, protocol: str, label: str, seconds: float) -> None:
        self.add("messages_total", protocol, label)
        self._row[_FIRST_BUCKET + bisect_left(_SECONDS, seconds)] += 1
        self._row[_MICROSECONDS] += round(seconds * 1e6)

    def total(self, *series: str) -> int:
        return self._sum(_COLUMNS[series])

    def text(self, of_the_store: Mapping[str, int | None]) -> str:
        lines: list[str] = []
        for name, about in _OF_THE_STORE.items():
            if (value := of_the_store[name]) is not None:
                lines += *_heading(name, "gauge", about), f"hamwise_{name} {value:d}"
        for name, (kind, about, labels) in _FAMILIES.items():
            lines += _heading(name, kind, about)
            for values in product(*labels.values()):
                pairs = ",".join(map('{}="{}"'.format, labels, values))
                lines.append(
                    f"hamwise_{name}{f'{{{pairs}}}' if pairs else ''} {self.total(name, *values)}"
                )
        lines += _heading("verdict_seconds", "histogram", "From a whole message to its verdict.")
        counts = list(accumulate(map(self._sum, range(_FIRST_BUCKET, _MICROSECONDS))))
        for bound, count in zip((*_SECONDS, "+Inf"), counts, strict=True):
            lines.append(f'hamwise_verdict_seconds_bucket{{le="{bound}"}} {count}')
        lines.append(f"hamwise_verdict_seconds_sum {self._sum(_MICROSECONDS) / 1e6}")
        lines.append(f"hamwise_verdict_seconds_count {counts[-1]}")
        return "\n".join(lines) + "\n"

    def _row_of(self, worker: int) -> memoryview:
        return self._cells[worker * _WIDTH : (worker + 1) * _WIDTH]

    def _sum(self, column: int) -> int:
        return sum(self._cells[column::_WIDTH])


def _heading(name: str, kind: str, about: str) -> list[str]:
    return [f"# HELP hamwise_{name} {about}", f"# TYPE hamwise_{name} {kind}"]
