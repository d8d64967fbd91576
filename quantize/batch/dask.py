"""The same executor interface, on a Dask cluster that shares our file system."""

import contextlib
import logging
import os
from collections.abc import Iterator

from quantize.batch.scheduling import Crew
from quantize.errors import QuantizeError, cause, missing_extra

_CONNECT_SECONDS, _WORKER_SECONDS = 3, 8


@contextlib.contextmanager
def cluster_crew(address: str) -> Iterator[Crew]:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise QuantizeError(f"cannot reach the scheduler at {address}: {cause(error)}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise QuantizeError(f"the scheduler at {address} has no workers") from error
        yield Crew(client.get_executor(pure=False), sum(client.nthreads().values()), os.getcwd())
