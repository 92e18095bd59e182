"""The keys that lead to live runs and act on them. The scope "run" is wherever a run is the subject."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw.sessions.session import Session
    from dshw_tui.live.commands import RunCommands
    from dshw_tui.ui.interface import WorkbenchBase

VERBS = {
    "needs_me": ("ctrl+n",),
    "live_run": ("I",),
    "step": (")",),
    "continue": ("U",),
    "breakpoints": ("#",),
    "break_here": ("&",),
    "replace": ("~",),
}

_NEEDS_ME = later("Go to the run that has waited longest for you")
_LOOK = Action("run", "live_run", later("Show what the run is doing, or what it waits for"), later("look"))
_PAUSE = Action("run", "pause", later("Pause the run before its next model call or tool call"), later("pause"))
_STEP = Action("run", "step", later("Let a paused run make one model call or tool call"), later("one step"))
_CONTINUE = Action("run", "continue", later("Let a paused run go on"), later("continue"))
_SEND = Action("run", "write", later("Send the run a message"), later("send"))
_STOP = Action("run", "stop", later("Stop the run, with its subagents"), later("stop"))

ACTIONS = (
    Action("app", "needs_me", _NEEDS_ME),
    Action("view", "needs_me", _NEEDS_ME),
    Action("app", "breakpoints", later("List, add and remove breakpoints")),
    Action("app", "toggle_bell", later("Ring when a run waits or ends, or stop ringing")),
    Action("waterfall", "break_here", later("Set a breakpoint on calls like this one, or remove it")),
    *(_LOOK, _PAUSE, _STEP, _CONTINUE, _SEND, _STOP),
    Action("live", "needs_me", later("Go to the next run that needs you")),
    Action("live", "next_tab", later("Show the next agent of this run that waits")),
    Action("live", "trace", later("Go to this step in the waterfall"), later("trace")),
    Action("live", "read_on", later("Scroll the text down"), later("read on")),
    Action("live", "read_back", later("Scroll the text up")),
    Action("live", "copy", later("Copy the text")),
    Action("live", "breakpoints", later("List, add and remove breakpoints"), later("breakpoints")),
    Action("approval", "start", later("Approve this call, once"), later("approve")),
    Action("approval", "cancel", later("Deny this call"), later("deny")),
    Action("question", "open", later("Give this answer"), later("answer")),
    Action("question", "toggle_fold", later("Tick this choice, where several may be chosen")),
    Action("question", "previous", later("Go back to the question before")),
    Action("question", "cancel", later("Decline to answer"), later("decline")),
    Action("hold", "open", later("Edit the call's arguments on one line"), later("edit")),
    Action("hold", "editor", later("Edit the call's arguments, or its result, in your editor"), later("editor")),
    Action("hold", "cancel", later("Skip the call"), later("skip")),
    Action("hold", "replace", later("Give the model a result of your own"), later("result")),
    Action("breakpoints", "more", later("Add a breakpoint for every run"), later("add")),
    Action("breakpoints", "write", later("Add a breakpoint for the selected run only"), later("add for this run")),
    Action("breakpoints", "cancel", later("Remove the breakpoint"), later("remove")),
)

FOOTERS = {
    "live": "pause stop continue step write trace breakpoints",
    "approval": "start cancel write stop trace",
    "question": "open cancel read_on stop trace",
    "hold": "continue step open cancel replace editor write stop trace",
    "breakpoints": "more write cancel",
}


def offered_for(workbench: "WorkbenchBase", session: "Session") -> Sequence[Action]:
    from dshw_tui.live.watch import LiveWatch

    if (agent := workbench.pane(LiveWatch).agent_of(session)) is None:
        return ()
    if agent.control is None or agent.state == "waiting":
        return (_LOOK,)
    return (_CONTINUE, _STEP, _LOOK, _STOP) if agent.state == "paused" else (_PAUSE, _SEND, _STOP)


def action_needs_me(workbench: "WorkbenchBase") -> None:
    from dshw_tui.live.screen import show_neediest

    show_neediest(workbench)


def action_toggle_bell(workbench: "WorkbenchBase") -> None:
    from dshw_tui.live.watch import LiveWatch

    workbench.pane(LiveWatch).notifier.toggle_bell()


def action_breakpoints(workbench: "WorkbenchBase") -> None:
    from dshw_tui.live.breakpoints import BreakpointsView
    from dshw_tui.sessions.pane import SessionsPane

    workbench.push_screen(BreakpointsView(workbench.pane(SessionsPane).subject))


def action_break_here(workbench: "WorkbenchBase") -> None:
    from dshw_tui.live.breakpoints import toggle_on_row

    toggle_on_row(workbench)


def action_live_run(workbench: "WorkbenchBase") -> None:
    from dshw_tui.live.screen import RunView

    if commands := _on_selected(workbench):
        workbench.push_screen(RunView(commands.session))


def action_pause(workbench: "WorkbenchBase") -> None:
    if commands := _on_selected(workbench):
        commands.pause()


def action_step(workbench: "WorkbenchBase") -> None:
    if (commands := _on_selected(workbench)) and not _shows_first(workbench, commands):
        commands.step(commands.pending)


def action_continue(workbench: "WorkbenchBase") -> None:
    if (commands := _on_selected(workbench)) and not _shows_first(workbench, commands):
        commands.resume(commands.pending)


def action_write(workbench: "WorkbenchBase") -> None:
    from dshw_tui.ui.prompt import Prompt

    if (commands := _on_selected(workbench)) and workbench.focused:
        commands.send(next(prompt for node in workbench.focused.ancestors for prompt in node.query_children(Prompt)))


def action_stop(workbench: "WorkbenchBase") -> None:
    if commands := _on_selected(workbench):
        commands.stop()


def _on_selected(workbench: "WorkbenchBase") -> "RunCommands | None":
    from dshw_tui.live.commands import RunCommands

    return RunCommands.of_selected(workbench)


def _shows_first(workbench: "WorkbenchBase", commands: "RunCommands") -> bool:
    """Open the run's view in place of releasing a breakpoint or a question, which the user has not seen whole."""
    from dshw.live.attention import is_breakpoint

    if (pending := commands.pending) and (is_breakpoint(pending) or not pending.is_hold):
        action_live_run(workbench)
        return True
    return False
