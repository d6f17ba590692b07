"""Runs Dask tasks where the settings say, with progress, and gives up on them when the statement is stopped."""

import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

import numpy as np

from pltr.errors import Error
from pltr.run import Run

type Task = Any  # a dask.delayed value

_FAN_IN = 8
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1
_clients: dict[str, Any] = {}
_connecting = threading.Lock()


def require_dask() -> Any:
    try:
        import dask.threaded
    except ImportError:
        raise _not_installed() from None
    return dask


def _not_installed() -> Error:
    return Error("tables in partitions need Dask", 'pip install "pltr[dask]"')


def shared(value: object) -> Task:
    """A value that travels once however many tasks use it, and that Dask does not look into."""
    return require_dask().delayed(value, name=f"pltr-{uuid4().hex}", traverse=False)


def task(function: Callable[..., Any] | Task, *arguments: object) -> Task:
    return require_dask().delayed(_quietly, pure=False)(function, *arguments)


def _quietly(function: Callable[..., Any], *arguments: object) -> Any:
    with np.errstate(all="ignore"):  # x/0 and 0/0 are values here
        return function(*arguments)


def computed(tasks: Sequence[Task], run: Run, merge: Callable[[list[Any]], Any] | None = None) -> list[Any]:
    """Each task's result or, with `merge`, the one that the workers make of them, in a fixed order."""
    wanted = list(tasks)
    while merge and len(wanted) > 1:
        wanted = [task(merge, wanted[start : start + _FAN_IN]) for start in range(0, len(wanted), _FAN_IN)]
    run.check()
    try:
        client = _client(run)
        return _on_threads(tasks, wanted, run) if client is None else _on_cluster(client, tasks, wanted, run)
    except Error, MemoryError:
        raise
    except Exception as error:
        hint = "every worker needs this version of pltr, the files at the same paths, and memory for a partition"
        raise Error(f"Dask failed with {type(error).__name__}: {str(error)[:300]}", hint) from error


def _client(run: Run) -> Any:
    if run.settings.scheduler is not None:
        return _connected(run.settings.scheduler, run)
    if distributed := sys.modules.get("distributed"):  # whoever has a client has imported it
        with suppress(ValueError):
            return distributed.default_client()
    return None


def _connected(address: str, run: Run) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise _not_installed() from None
    with _connecting:
        if address not in _clients or _clients[address].status != "running":
            try:
                client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False, direct_to_workers=False)
            except OSError as error:
                hint = 'start one with "dask scheduler", or set scheduler = none'
                raise Error(f"no Dask scheduler answers at {address}", hint) from error
            _clients[address] = client
            if not client.nthreads():
                run.listener.note(f'The scheduler has no workers yet. Start one with "dask worker {address}".')
        return _clients[address]


def _report(run: Run, done: int, total: int) -> None:
    run.progress(f"a pass over {total:,} partitions", done, total)


def _on_threads(tasks: Sequence[Task], wanted: list[Task], run: Run) -> list[Any]:
    pending = {each.key for each in tasks}

    def after_task(key: object, *_: object) -> None:
        pending.discard(key)
        _report(run, len(tasks) - len(pending), len(tasks))

    dask, callbacks = require_dask(), [(None, None, None, after_task, None)]
    threads = dask.threaded.get  # given as a function, which Dask's own configuration cannot redirect
    return list(dask.compute(*wanted, scheduler=threads, num_workers=run.threads, callbacks=callbacks))


def _on_cluster(client: Any, tasks: Sequence[Task], wanted: list[Task], run: Run) -> list[Any]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would be lost with its worker
        pending = client.compute([*tasks, *wanted])
    results, pending = pending[len(tasks) :], pending[: len(tasks)]
    try:
        while waiting := [future for future in results if not future.done()]:
            pending = [future for future in pending if not future.done()]  # so workers can drop what is merged
            _report(run, len(tasks) - len(pending), len(tasks))
            if failed := next((future for future in results if future.status == "error"), None):
                failed.result()
            with suppress(TimeoutError):
                waiting[-1].exception(_POLL_SECONDS)  # it waits, and fetches no result
        return list(client.gather(results))
    except BaseException:
        with suppress(Exception):  # the scheduler may be gone
            client.cancel([*pending, *results])
        raise
