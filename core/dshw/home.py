"""A harness home, as the library's users and the front ends see it."""

from dshw.sessions.logs import LogHome


class Home(LogHome):
    """Reads the sessions under `path` (default `$DSH_HOME`, then `~/.dsh`), and never writes there."""
