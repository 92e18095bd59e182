"""Checks that a server that dshw launched listens only on loopback."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

import psutil

from dshw.base.errors import Problem, problem


def exposure(tree: Iterable[psutil.Process]) -> Problem | None:
    """Return a problem if one of the processes has a port that another machine could connect to."""
    for process in tree:
        with suppress(psutil.Error):
            for connection in process.net_connections("tcp"):
                if connection.status == psutil.CONN_LISTEN and connection.laddr:
                    host, port = connection.laddr
                    if not ip_address(host.removeprefix("::ffff:")).is_loopback:
                        wording = (
                            "The server was stopped: it opened port {port} to the network, on {host}. "
                            "Turn that off in its settings, or start it yourself."
                        )
                        return problem("open_to_network", wording, host=host, port=port)
    return None
