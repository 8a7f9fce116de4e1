"""Runs fixed chunks of work here, on this machine's other cores, or on a Dask cluster.

The chunks and the order of their results never depend on the workers, so neither does any result.
"""

import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from types import TracebackType
from typing import Any, TypeAlias, TypeVar

from cmlang.diagnostics import error

Task = TypeVar("Task")
Result = TypeVar("Result")
# What is being done, how many chunks are done, and how many there are.
Progress: TypeAlias = Callable[[str, int, int], None]

# Another process takes about a third of a second to start, so shorter work is done here.
WORTH_STARTING_SECONDS = 0.8
# Chunks are sent in parcels that take about this long.
_PARCEL_SECONDS = 0.1
_CONNECT_SECONDS = 10


class Workers:
    """`jobs` is the most cores to use, or None for all. Leaving the context stops whatever still runs."""

    def __init__(
        self, jobs: int | None = 1, cluster: str | None = None, progress: Progress | None = None
    ) -> None:
        if jobs is not None and jobs < 1:
            raise error("jobs must be 1 or more", None, "leave it out to use all cores")
        self._jobs, self._cluster, self._progress = jobs, cluster, progress
        self._pool: _Processes | _Cluster | None = None
        self._busy = False

    def __enter__(self) -> "Workers":
        if self._cluster is not None:
            self._pool = _Cluster(self._cluster)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, fault: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._pool:
            self._pool.close()

    def __reduce__(self) -> tuple[type["Workers"], tuple[()]]:
        """Work that has been sent away does its own chunks."""
        return Workers, ()

    def map(self, work: Callable[[Task], Result], tasks: Sequence[Task], doing: str) -> Iterator[Result]:
        if self._busy or len(tasks) < 2:
            yield from map(work, tasks)
            return
        self._busy = True
        try:
            with _one_blas_thread():
                for done, result in enumerate(self._results(work, tasks), start=1):
                    if self._progress:
                        self._progress(doing, done, len(tasks))
                    yield result
        finally:
            self._busy = False

    def _results(self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """This process starts on the work, which shows how long it is, and goes on until others are ready."""
        began = time.perf_counter()
        for done, task in enumerate(tasks, start=1):
            yield work(task)
            each = (time.perf_counter() - began) / done
            left = each * (len(tasks) - done)
            if not self._pool and self._jobs != 1 and left > WORTH_STARTING_SECONDS and done < len(tasks) - 1:
                self._pool = _Processes(self._jobs)
            if self._pool and self._pool.takes(left):
                yield from _sent(self._pool, work, tasks[done:], each)
                return


def _sent(pool: "_Processes | _Cluster", work: Any, tasks: Sequence[Any], each: float) -> Iterator[Any]:
    """Only a few parcels are under way at a time, so that finished ones cannot pile up in memory."""
    import cloudpickle

    packed = cloudpickle.dumps(work)
    size = max(1, min(round(_PARCEL_SECONDS / each), len(tasks) // (4 * pool.size)))
    pending: deque[Any] = deque()
    for first in range(0, len(tasks), size):
        pending.append(pool.submit(packed, tasks[first : first + size]))
        if len(pending) > 3 * pool.size:
            yield from pool.result(pending.popleft())
    while pending:
        yield from pool.result(pending.popleft())


def _do_parcel(packed: bytes, tasks: Sequence[Any]) -> list[Any]:
    import cloudpickle

    work = cloudpickle.loads(packed)
    with _one_blas_thread():
        return list(map(work, tasks))


def _one_blas_thread() -> Any:
    """The order of a threaded sum, and so its last digit, depends on the number of threads."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import numpy  # noqa: F401


class _Processes:
    def __init__(self, jobs: int | None) -> None:
        import loky

        self.size: int = min(jobs or loky.cpu_count(), loky.cpu_count())
        self._executor = loky.ProcessPoolExecutor(
            self.size, initializer=_prepare_process, env={"OPENBLAS_NUM_THREADS": "1"}
        )
        self._started = self._executor.submit(int) if self.size > 1 else None

    def takes(self, seconds: float) -> bool:
        return self._started is not None and self._started.done() and seconds > _PARCEL_SECONDS

    def submit(self, packed: bytes, tasks: Sequence[Any]) -> Any:
        return self._executor.submit(_do_parcel, packed, tasks)

    def result(self, future: Any) -> Any:
        from loky import BrokenProcessPool

        try:
            return future.result()
        except BrokenProcessPool:
            raise error(
                "a worker process was stopped, perhaps for lack of memory", None, "try --jobs 1"
            ) from None

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class _Cluster:
    """Dask runs a parcel again when it loses the worker that had it."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            hint = 'in cmlang\'s folder, run: pip install ".[cluster]"'
            raise error("--cluster needs Dask, which is not installed", None, hint) from None
        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as fault:
            hint = "give the address that dask scheduler prints, and start at least one dask worker"
            raise error(f"no cluster answers at {address}: {fault}", None, hint) from None
        self.size: int = max(1, sum(self._client.nthreads().values()))

    def takes(self, seconds: float) -> bool:
        return True

    def submit(self, packed: bytes, tasks: Sequence[Any]) -> Any:
        return self._client.submit(_do_parcel, packed, tasks, pure=False)

    def result(self, future: Any) -> Any:
        return future.result()

    def close(self) -> None:
        self._client.close()
