"""The same executor interface, on a Dask cluster that shares our file system."""

import contextlib
import logging
import os
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any

import quantize
from quantize.batch.scheduling import Workers
from quantize.errors import QuantizeError, cause, missing_extra

_CONNECT_SECONDS, _WORKER_SECONDS, _ANSWER_SECONDS, _CLOSE_SECONDS = 3, 8, 15, 2
# A function of ours could not be sent to a machine that lacks the package.
_VERSION = "__import__('quantize').__version__"


@contextlib.contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
        from distributed.versions import VersionMismatchWarning
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    logging.disable()  # Only the command line comes here, and it has one line for each fault.
    warnings.simplefilter("ignore", VersionMismatchWarning)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise QuantizeError(f"cannot reach the scheduler at {address}: {cause(error)}") from error
    try:
        cluster = _Cluster(client, address)
        while not (threads := cluster.check()):
            time.sleep(0.1)
        yield Workers(client.get_executor(pure=False), threads, os.getcwd(), cluster.check)
    finally:
        closing = threading.Thread(target=client.close, daemon=True)  # A lost scheduler blocks it.
        closing.start()
        closing.join(_CLOSE_SECONDS)


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._last_seen, self._known = time.monotonic(), set[str]()
        self._check_version("the scheduler", client.run_on_scheduler)

    def check(self) -> int:
        """How many jobs it can run now. Raises if it is lost, empty for long, or has other code."""
        try:
            threads = self._client.sync(
                self._client.scheduler.ncores, callback_timeout=_ANSWER_SECONDS
            )
        except Exception as error:
            raise self._lost() from error
        for worker in threads.keys() - self._known:
            self._check_version(f"the worker {worker}", self._client.run, workers=[worker])
            self._known.add(worker)
        if threads:
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > _WORKER_SECONDS:
            raise QuantizeError(f"the scheduler at {self._address} has no workers")
        return sum(threads.values())

    def _lost(self) -> QuantizeError:
        advice = "--skip-existing finishes the job"
        return QuantizeError(f"lost the scheduler at {self._address}; {advice}")

    def _check_version(self, name: str, run: Any, **where: Any) -> None:
        async def ask() -> Any:
            return await run(eval, _VERSION, **where)

        try:
            answer = self._client.sync(ask, callback_timeout=_ANSWER_SECONDS)
        except ImportError as error:
            raise QuantizeError(f"{name} lacks the quantize package: {cause(error)}") from error
        except OSError:  # It has just gone, which the next check finds.
            return
        except Exception as error:
            raise QuantizeError(f"{name} cannot run quantize: {cause(error)}") from error
        for version in answer.values() if where else [answer]:
            if version != quantize.__version__:
                raise QuantizeError(f"{name} has quantize {version}, not {quantize.__version__}")
