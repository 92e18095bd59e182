"""dshw's own part in a throwaway harness. This is slow to import, and most replays do without it."""

import json
import shutil

from dshw.cordis.patch import BRIDGE_ROW, PATCH_NAME, with_rows, without_rows
from dshw.cordis.profiles import NO_ROWS, loadable_patch
from dshw.guard.rules.loading import rules_path
from dshw.harness.attach import SKILLS_ROW, apply, plan_files, rows_for
from dshw.harness.tool_table import ToolTable, declared_tools
from dshw.launcher.temporary_home import TemporaryHome
from dshw.settings import Config


def own_tools(config: Config) -> set[str]:
    return set(ToolTable(config).tools)


def detached(patch: str) -> str:
    """Return a patch without the user's bridge, which would use their stores, their judge and its key."""
    return without_rows(patch, (BRIDGE_ROW, SKILLS_ROW)) or NO_ROWS


def attach_bridge(temporary: TemporaryHome, *, guard: bool) -> None:
    """Attach dshw for its breakpoints and its guard's rules alone: it stores nothing, and asks no model."""
    state = temporary.root / "state"
    state.mkdir()
    settings = {
        "capture": {"enabled": False},
        "guard": {"enabled": guard},
        "tools": {"override": {tool.name: {"enabled": False} for tool in declared_tools(Config())}},
    }
    (state / "config.yaml").write_text(json.dumps(settings))
    if guard and rules_path().is_file():
        shutil.copyfile(rules_path(), state / rules_path().name)
    apply(temporary.path, plan_files(temporary.path))
    patch = temporary.path / PATCH_NAME
    bridge = [row for row in rows_for(state) if row["id"] == BRIDGE_ROW]
    patch.write_bytes(with_rows(loadable_patch(patch), bridge).encode())
