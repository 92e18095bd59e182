"""What the help screen says about the session list."""

from typing import get_args

from dshw.sessions.session import Status
from dshw_tui.sessions.text import status
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line, joined
from dshw_tui.ui.help_screen import guide_line


def sessions_guide() -> list[Line]:
    states = [*map(status, get_args(Status)), status("unknown")]
    return [
        [(t("Filter: every term must hold, and - before a term negates it"), "strong")],
        guide_line(t("any words"), t("in the title, first prompt, id or folder")),
        guide_line("is:problem", t("failed, refused by the harness, or has a serious finding")),
        guide_line("is:failed", t("a status, or live, root, fork, subagent, damaged, unpriced")),
        guide_line("cwd:shop  cwd:.", t("part of the folder's path; or inside this folder")),
        guide_line("model:pro", t("part of a model's name")),
        guide_line("tool:bash,mcp*", t("called one of these tools")),
        guide_line("since:2h", t("also 3d, 1w, today, 2026-12-01")),
        [],
        [(t("Marks"), "strong")],
        *map(joined, (states[:4], states[4:])),
        guide_line(f"{glyphs.FORK}  {glyphs.WARNING}", t("a fork; a log with a fault")),
        guide_line(glyphs.SERIOUS, t("a finished run with a serious finding")),
        guide_line(f"{glyphs.LOOP}  {glyphs.PAUSED}", t("a run that is looping now; one that is paused")),
        guide_line("2/5", t("a live run's to-dos: those done, and all")),
        guide_line("≥$  ~$", t("a cost that leaves something out; an estimate")),
    ]
