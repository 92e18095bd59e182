"""A private folder that holds a harness home, and everything else that the harness writes."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dshw.base.drafts import draft_in
from dshw.base.errors import DshwError, reason
from dshw.base.paths import cache_dir

_PLAIN_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "LANG")

# Rows that would use the network. A release ignores the ids that it lacks.
_NETWORK_ROWS = (
    "session-telemetry-otel",
    "desktop-product-telemetry",
    "product-analytics",
    "session-title-llm",
    "deepseek-account",
    "llm-deepseek-account",
    "account-controller",
)


class TemporaryHome:
    """A harness here has its telemetry and account services switched off."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.rows_off: Sequence[str] = _NETWORK_ROWS
        self.path = root / "home"
        self.workspace = root / "workspace"
        self.user_folder = root / "user"  # stands in for the user's own home folder
        self._temp_folder = root / "tmp"
        for folder in (self.path, self.workspace, self.user_folder, self._temp_folder):
            folder.mkdir()

    def bare_environment(self) -> dict[str, str]:
        """Return an environment that has neither the user's keys nor their home folder."""
        kept = {name: os.environ[name] for name in _PLAIN_VARIABLES if name in os.environ}
        # The wheel unpacks thousands of files there, which would otherwise be done again at every start.
        kept["PKG_NATIVE_CACHE_PATH"] = os.environ.get("PKG_NATIVE_CACHE_PATH") or str(cache_dir() / "harness")
        return kept | dict.fromkeys(("HOME", "USERPROFILE"), str(self.user_folder))

    def confine(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return `env` with the variables that keep a harness inside this folder."""
        temp_variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._temp_folder))
        return {**env, "DSH_HOME": str(self.path), "DSH_TELEMETRY_DISABLED": "1", **temp_variables}


@contextmanager
def temporary_home(parent: Path | None = None) -> Iterator[TemporaryHome]:
    """Create an empty home, and delete it afterwards."""
    with private_folder(parent) as root:
        yield TemporaryHome(root)


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    """Create a folder for the files of one launch, in `parent` or the system's temporary one. Delete it afterwards."""
    with ExitStack() as stack:
        try:
            root = stack.enter_context(draft_in(Path(parent or tempfile.gettempdir()).resolve(), "dshw-"))
            root.mkdir(mode=0o700)
        except OSError as error:
            raise DshwError("cannot_start", "Cannot start {name}: {why}", name="dsh", why=reason(error)) from error
        yield root
