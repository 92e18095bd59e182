"""The keys of the transcript."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

VERBS = {"transcript": ("V",)}
ACTIONS = (
    Action("app", "transcript", later("Read the session as a conversation"), later("transcript")),
    Action("transcript", "transcript", later("Go back to the trace, at this step"), later("trace")),
    Action("transcript", "trace", later("Go to this row in the trace, also inside a subagent")),
    Action("transcript", "back", later("Clear the search, or go back"), later("back")),
    Action(
        "transcript", "toggle_fold", later("Fold or unfold the reasoning, the output or the subagent"), later("fold")
    ),
    Action("transcript", "open", later("Fold or unfold the reasoning, the output or the subagent")),
    Action("transcript", "fold", later("Fold, or leave the subagent")),
    Action("transcript", "unfold", later("Unfold")),
    Action("transcript", "fold_all", later("Fold everything")),
    Action("transcript", "unfold_all", later("Unfold all reasoning and output"), later("unfold all")),
    Action("transcript", "filter", later("Find a text"), later("find")),
    Action("transcript", "find", later("Find a text")),
    Action("transcript", "next_match", later("Next match")),
    Action("transcript", "previous_match", later("Previous match")),
    Action("transcript", "next", later("Next match or, with no search, next problem"), later("next")),
    Action("transcript", "previous", later("Previous match or, with no search, previous problem")),
    Action("transcript", "pan_right", later("Next turn"), later("next turn")),
    Action("transcript", "pan_left", later("Start of this turn, or previous turn")),
    Action("transcript", "read_on", later("Scroll the text down")),
    Action("transcript", "read_back", later("Scroll the text up")),
    Action("transcript", "follow", later("Follow the end of the log")),
    Action("transcript", "reveal", later("Show Markdown as it was written, or rendered")),
    Action("transcript", "copy", later("Copy this message"), later("copy")),
    Action("transcript", "save", later("Save this message to a file")),
    Action("transcript", "pager", later("Open this message in your pager")),
    Action("transcript", "editor", later("Open this message in your editor")),
)
FOOTERS = {"transcript": "toggle_fold filter next transcript pan_right unfold_all copy"}


def action_transcript(workbench: "WorkbenchBase") -> None:
    from dshw_tui.trace.pane import TracePane
    from dshw_tui.transcript.screen import TranscriptView

    workbench.push_screen(TranscriptView(workbench.pane(TracePane)))
