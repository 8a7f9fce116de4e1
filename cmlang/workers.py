"""Runs fixed chunks of work here, on this machine's other cores, or on a Dask cluster.

The chunks and the order of their results never depend on the workers, so neither does any result.
"""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Any, TypeAlias, TypeVar

from cmlang.diagnostics import CmError, error

Task = TypeVar("Task")
Result = TypeVar("Result")
# What is being done, how many chunks are done, and how many there are.
Progress: TypeAlias = Callable[[str, int, int], None]

# Another process takes about a third of a second to start, so shorter work is done here.
WORTH_STARTING_SECONDS = 0.8
# Chunks are sent in parcels that take about this long.
_PARCEL_SECONDS = 0.1
_CONNECT_SECONDS = 10
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"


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
        """`work` may call this again. Only the outermost call reports progress."""
        if self._busy or len(tasks) < 2:
            yield from self._results(work, tasks)
            return
        self._busy, progress = True, self._progress or (lambda *_: None)
        try:
            with _one_blas_thread():
                progress(doing, 0, len(tasks))
                for done, result in enumerate(self._results(work, tasks), start=1):
                    progress(doing, done, len(tasks))
                    yield result
        finally:
            self._busy = False

    def _results(self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """This process starts on the work, which shows how long it is, and goes on until others are ready."""
        began = time.perf_counter()
        for done, task in enumerate(tasks, start=1):
            yield work(task)
            if done < len(tasks) - 1:
                each = (time.perf_counter() - began) / done
                left = each * (len(tasks) - done)
                if not self._pool and left > WORTH_STARTING_SECONDS:
                    self._start_processes()
                if self._pool and self._pool.takes(each, left):
                    yield from _sent(self._pool, work, tasks[done:], each)
                    return

    def _start_processes(self) -> None:
        if self._jobs != 1:
            from loky import cpu_count

            self._jobs = min(self._jobs or cpu_count(), cpu_count())
            if self._jobs > 1:
                self._pool = _Processes(self._jobs)


def _sent(pool: "_Processes | _Cluster", work: Any, tasks: Sequence[Any], each: float) -> Iterator[Any]:
    """Only a few parcels are under way at a time, so that finished ones cannot pile up in memory."""
    from cloudpickle import dumps, loads

    began = time.perf_counter()
    packed = dumps(work)
    # Every parcel unpacks the work anew, so a large model gets larger parcels.
    seconds = max(_PARCEL_SECONDS, 10 * (time.perf_counter() - began))
    size = max(1, min(round(seconds / max(each, 1e-6)), len(tasks) // (4 * pool.size)))
    pending: deque[Any] = deque()
    for first in range(0, len(tasks), size):
        parcel = dumps(tasks[first : first + size])
        with pool.explained():
            pending.append(pool.submit(packed, parcel))
        while len(pending) > (3 * pool.size if first + size < len(tasks) else 0):
            with pool.explained():
                answer = pending.popleft().result()
            results, fault = loads(answer)
            yield from results
            if fault:
                raise fault


def _do_parcel(packed_work: bytes, packed_tasks: bytes) -> bytes:
    """Bytes go both ways, since Dask would rebuild the tuples among tasks, and cut a long error short."""
    from cloudpickle import dumps, loads

    work, results, fault = loads(packed_work), [], None
    _limit_blas()  # for good: a Dask worker's other threads may be in parcels of their own
    try:
        for task in loads(packed_tasks):
            results.append(work(task))
    except CmError as raised:
        fault = raised
    packed: bytes = dumps((results, fault))
    return packed


def _limit_blas() -> Any:
    """The order of a threaded sum, and so its last digit, depends on the number of threads.

    The variable is for SciPy's own BLAS, which the work may be the first to load.
    """
    from threadpoolctl import threadpool_limits

    os.environ[_BLAS_THREADS] = "1"
    return threadpool_limits(1, "blas")


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    from threadpoolctl import threadpool_info, threadpool_limits

    most = max((each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"), default=1)
    stated, limiter = os.environ.get(_BLAS_THREADS), _limit_blas()
    try:
        yield
    finally:
        if stated is None:
            os.environ.pop(_BLAS_THREADS, None)
        else:
            os.environ[_BLAS_THREADS] = stated
        threadpool_limits(most, "blas")  # for a library that was loaded meanwhile
        limiter.restore_original_limits()


def _prepare_process(parent: int) -> None:
    """Ctrl-C is the parent's to handle. If that is killed outright, nobody else would end this process."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()
    import numpy  # noqa: F401


class _Processes:
    def __init__(self, size: int) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self.size = size
        starter = ThreadPoolExecutor(1)
        self._starting = starter.submit(self._start)
        starter.shutdown(wait=False)

    def _start(self) -> Any:
        """In a thread of its own, which Ctrl-C cannot cut short and whose blocked signal children inherit."""
        from multiprocessing import resource_tracker

        from loky import ProcessPoolExecutor

        if os.name == "posix":
            resource_tracker.ensure_running()  # first, since starting it unblocks the signal
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self._executor = ProcessPoolExecutor(
            self.size, initializer=_prepare_process, initargs=(os.getpid(),), env={_BLAS_THREADS: "1"}
        )
        return self._executor.submit(int)

    def takes(self, each: float, left: float) -> bool:
        """Where no process can be started, as without shared memory, all the work stays here."""
        if each > WORTH_STARTING_SECONDS / 2:  # waiting for them is then quicker than one more chunk
            return not self._starting.exception()
        started = self._starting.done() and not self._starting.exception()
        return started and self._starting.result().done() and left > _PARCEL_SECONDS

    def submit(self, work: bytes, tasks: bytes) -> Any:
        return self._executor.submit(_do_parcel, work, tasks)

    @contextmanager
    def explained(self) -> Iterator[None]:
        from loky import BrokenProcessPool

        try:
            yield
        except BrokenProcessPool:
            message = "a worker process was stopped, perhaps for lack of memory"
            raise error(message, None, "try --jobs 1") from None

    def close(self) -> None:
        if not self._starting.exception():
            self._executor.shutdown(kill_workers=True)


class _Cluster:
    """Dask runs a parcel again when it loses the worker that had it."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            hint = 'in cmlang\'s folder, run: pip install ".[cluster]"'
            raise error("--cluster needs Dask, which is not installed", None, hint) from None
        self._address, hint = address, "give the address that dask scheduler prints"
        if not address.strip():  # Dask would start a cluster of its own
            raise error("the cluster's address is empty", None, hint)
        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as fault:
            raise error(f"no cluster answers at {address}: {fault}", None, hint) from None
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except OSError:
            self.close()
            hint = f"start one with: dask worker {address}"
            raise error(f"the cluster at {address} has no workers", None, hint) from None
        self.size: int = max(1, sum(self._client.nthreads().values()))

    def takes(self, each: float, left: float) -> bool:
        return True

    def submit(self, work: bytes, tasks: bytes) -> Any:
        return self._client.submit(_do_parcel, work, tasks, pure=False)

    @contextmanager
    def explained(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            message = f"one part of the work has stopped several workers at {self._address}"
            raise error(message, None, "give each worker more memory") from None
        except Exception as fault:
            if isinstance(fault, CancelledError) or self._client.status != "running":
                message = f"the cluster at {self._address} has stopped answering"
                raise error(message, None, "start it again, or leave out --cluster") from None
            if isinstance(fault, ImportError) or "deserializ" in str(fault):
                message = f"the cluster at {self._address} cannot load the work"
                hint = "install this version of cmlang for its scheduler and every worker"
                raise error(message, None, hint) from None
            raise

    def close(self) -> None:
        self._client.close()
