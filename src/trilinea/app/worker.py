"""One job at a time, away from the thread that serves the page."""

import logging
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass

from trilinea import parallel
from trilinea.errors import OUT_OF_MEMORY, TrilineaError


class _Cancelled(BaseException):
    """Not an Exception, so that no handler on the way mistakes it for a failure."""


@dataclass(eq=False)
class Job:
    """Some work, and how far it has come. A `lasting` job is not cancelled by a later one."""

    title: str
    work: Callable[[], None]
    lasting: bool = False
    task: str = ""
    share: float = 0.0
    cancelled: bool = False

    def listen(self, task: str, done: int, total: int) -> None:
        if self.cancelled:
            raise _Cancelled
        self.task, self.share = task, done / max(total, 1)


def explain(error: Exception) -> str:
    """An error in the words of the command line."""
    if isinstance(error, TrilineaError | OSError):
        return f"Error: {error}"
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    logging.getLogger("trilinea").error("Unexpected error", exc_info=error)
    return f"Error: {error!r}. This is a fault in Trilinea; the terminal has the details."


class Worker:
    """Runs jobs in order, and tells `failed` of any error."""

    def __init__(self, failed: Callable[[Exception], None]) -> None:
        self._failed = failed
        self._queue: queue.Queue[Job] = queue.Queue()
        self._jobs: list[Job] = []
        self._at_work = threading.Lock()
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def job(self) -> Job | None:
        """The job at work, if any."""
        return next(iter(self._jobs), None)

    def has(self, title: str) -> bool:
        """Whether such a job is at work or waiting."""
        return any(job.title == title and not job.cancelled for job in list(self._jobs))

    def submit(self, job: Job) -> None:
        """Run `job` after the others."""
        self._jobs.append(job)
        self._queue.put(job)

    def cancel(self, *, lasting_too: bool = False, but: str | None = None) -> None:
        """Stop the jobs, `but` those of one title, at their next report of progress."""
        for job in list(self._jobs):
            job.cancelled |= job.title != but and (lasting_too or not job.lasting)

    def wait(self) -> None:
        """Return when nothing is left to do."""
        self._queue.join()

    def stop(self) -> None:
        """Cancel everything, and give the job at work a moment to tidy up after itself."""
        self.cancel(lasting_too=True)
        self._at_work.acquire(timeout=5)

    def _run(self) -> None:
        while job := self._queue.get():
            try:
                with self._at_work, parallel.watching(job.listen):
                    job.listen("", 0, 1)
                    job.work()
            except _Cancelled:
                pass
            except Exception as error:
                if not job.cancelled:
                    self._failed(error)
            self._jobs.remove(job)
            self._queue.task_done()
