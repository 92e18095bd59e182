"""Reads many logs for their totals, on several cores if allowed and worth it."""

from collections.abc import Iterator, Sequence
from concurrent import futures
from functools import partial

from dshw.base.limits import MIB
from dshw.pricing.table import PriceTable
from dshw.sessions.dsh.layout import LogFile
from dshw.sessions.follower import summarise
from dshw.sessions.session import Session

_BYTES_PER_PROCESS = 8 * MIB  # less than this is read sooner than a process starts
_LOGS_PER_TASK = 16


def summarise_all(logs: Sequence[LogFile], prices: PriceTable, processes: int) -> Iterator[Session]:
    """Yield the totals in the order of `logs`."""
    read = partial(summarise, prices=prices)
    processes = min(processes, len(logs), sum(log.size for log in logs) // _BYTES_PER_PROCESS)
    if processes < 2:
        yield from map(read, logs)
        return
    with futures.ProcessPoolExecutor(processes) as pool:
        yield from pool.map(read, logs, chunksize=min(_LOGS_PER_TASK, len(logs) // processes))
