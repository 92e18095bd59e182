"""What `dshw live` and `dshw break` both start with."""

from dshw.base.paths import harness_home
from dshw.live.control import Control
from dshw.sessions.logs import locate, require_home
from dshw_tui.console.common import Invocation


def controlling(call: Invocation) -> Control:
    require_home(home := harness_home(call.home_path))
    return Control(home)


def session_named(call: Invocation, control: Control, text: str) -> str:
    """Return the id that `text` is or begins. An open run comes first, since it may have no log in this home."""
    ids = {run.session for run in control.runs()}
    found = {text} & ids or {id for id in ids if text and id.startswith((text, f"session-{text}"))}
    return found.pop() if len(found) == 1 else call.home.watch(locate(call.home, text), spans=False).read().id
