"""A row of the key table.

Each feature declares its rows in its own `actions.py`, which may define:

- `ACTIONS`: the rows. This is the only one that is required.
- `FOOTERS`: for a scope, the verbs of its footer, most useful first. A narrow screen drops those at the end.
- `VERBS`: the keys of any verb that `keys.py` does not have yet, such as `{"failures": ("E",)}`.
- `action_<verb>(workbench)`: a function for each row in the scope "app", which as a rule opens the feature's screen.
  It also serves a row that the feature adds to another's scope, such as "sessions" or "view".
- `offered_for(workbench, session)`: the rows that come first in the panes' footer while that session is chosen.
- `palette_entries(workbench)`: more entries for the palette, as a dict from name to function.

Every `actions.py` is loaded before the first paint, so its functions import panes and screens only when they run.
"""

from typing import NamedTuple


class Action(NamedTuple):
    """Runs `action_<verb>` on the nearest widget around the focus that has the scope in its `KEY_SCOPES`.

    Four scopes are shared: "app" works in every pane, "desk" moves between panes, "view" works in every full-screen
    view, and "list" in every list.
    """

    scope: str
    verb: str
    help: str
    hint: str = ""  # its word in a footer
