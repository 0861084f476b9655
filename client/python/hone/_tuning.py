"""Following a job in the daemon's queue."""

import ctypes
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._library import BadJob, Error, check, library

POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Progress:
    """`tasks` has one entry for each device at work. `results` are those of `hone tune --json` so far."""

    state: str
    tasks: list[dict[str, Any]]
    results: list[dict[str, Any]]
    error: str | None
    message: str | None

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")

    def __str__(self) -> str:
        return "; ".join(map(_describe, self.tasks)) or self.state


def _describe(task: dict[str, Any]) -> str:
    best = f", best {task['best_ms']:.4g} ms" if task.get("best_ms") else ""
    count = sum(task["trials"].values())
    return f"{task['stage']} on {task['device']}, {count} trial{'' if count == 1 else 's'}{best}"


@dataclass(frozen=True)
class Tuning:
    """A job that was queued, by the number that `hone jobs` shows. It goes on if this process ends."""

    number: int

    def progress(self) -> Progress:
        text = ctypes.c_char_p()
        check(library().hone_watch(self.number, ctypes.byref(text)))
        report = json.loads(text.value or b"")
        library().free(text)
        return Progress(report["state"], report["tasks"], report["results"], report.get("error"), report.get("message"))

    def wait(self, progress: Callable[[Progress], object] | None = None) -> list[dict[str, Any]]:
        """The results. Calls `progress` four times a second, and raises Error if the job fails or is cancelled."""
        while True:
            now = self.progress()
            if progress:
                progress(now)
            if now.state == "done":
                return now.results
            if now.ended:
                raise (BadJob if now.error == "BadJob" else Error)(now.message or now.state)
            time.sleep(POLL_SECONDS)

    def cancel(self) -> None:
        """Its trials are kept."""
        check(library().hone_cancel(self.number))
