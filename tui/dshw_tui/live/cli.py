"""The `dshw live` commands."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import click

from dshw.base.limits import CONFIG_BYTES
from dshw.live.control import Control
from dshw.live.listing import list_runs
from dshw.live.runs import Pending, Run, answers_from
from dshw_tui.console.common import Group, Invocation, Number, json_option, print_json, read_stdin, tell, terminal_width
from dshw_tui.console.completion import session_ids
from dshw_tui.console.stopping import stoppable
from dshw_tui.live.lookup import controlling, session_named
from dshw_tui.live.text.printout import listed_line, run_lines
from dshw_tui.text.i18n import later, t

F = TypeVar("F", bound=Callable[..., Any])

_WATCH_S = 0.1

_session = click.argument("session", metavar="ID", shell_complete=session_ids)
_pending = click.option(
    "--pending", metavar="ID", help=later("Act only if it still waits for this, as dshw live list gave it.")
)
_call = click.option("--call", "call_id", metavar="ID", help=later("Which of several held calls: its id or number."))
_wait = click.option(
    "--wait",
    "wait_s",
    type=Number(min=0),
    default=10,
    metavar="SECONDS",
    help=later("How long to wait for the call in progress to finish. Default: 10."),
)


@click.group(cls=Group, help=later("Stop, pause, steer and answer the runs of an attached harness."))
def live() -> None:
    pass


def _about_a_run(help: str, name: str | None = None) -> Callable[[F], click.Command]:
    """Declare a subcommand that takes a session's id and `--json`."""
    return lambda function: live.command(name, help=help)(_session(json_option(click.pass_obj(function))))


@live.command("list", help=later("List the runs that are going on, with what each is doing or waiting for."))
@json_option
@click.pass_obj
def list_command(call: Invocation, as_json: bool) -> None:
    with controlling(call) as control:
        runs = list_runs(call.home.logged_sessions(), control.runs())
    if as_json:
        print_json(runs)
    elif runs:
        call.print_lines(listed_line(run, terminal_width(160)) for run in runs)
    else:
        tell(t("Nothing is running."))


@live.command(
    help=later(
        "Print each change of state until ctrl+c. Meanwhile, runs wait for answers as they do for an open workbench."
    )
)
@click.option("--jsonl", is_flag=True, help=later("Print each as a line of JSON."))
@click.pass_obj
def watch(call: Invocation, jsonl: bool) -> None:
    with stoppable(), controlling(call) as control:
        control.watch()
        tell(t("Watching. Answer from another terminal with dshw live."))
        before: dict[str, Run] = {}
        while True:
            now = {run.session: run for run in control.runs()}
            gone = [
                Run(session=id, state="idle") for id, run in before.items() if id not in now and run.state != "idle"
            ]
            for run in [*(run for id, run in now.items() if run != before.get(id)), *gone]:
                _show(call, run, jsonl)
            before = now
            time.sleep(_WATCH_S)


@_about_a_run(later("Show in full what a run and its subagents are waiting for."))
def show(call: Invocation, session: str, as_json: bool) -> None:
    with controlling(call) as control:
        _show_family(call, control, session_named(call, control, session), as_json)


@_about_a_run(later("End a run's turn, with its subagents. Queued messages stay queued."))
def stop(call: Invocation, session: str, as_json: bool) -> None:
    with controlling(call) as control:
        _show(call, control.stop(session_named(call, control, session)), as_json)


@_about_a_run(later("Give the model a message at its next step. If TEXT is -, it is read from stdin."))
@click.argument("text")
def send(call: Invocation, session: str, text: str, as_json: bool) -> None:
    with controlling(call) as control:
        _show(call, control.send(session_named(call, control, session), _or_stdin(text)), as_json)


@_about_a_run(later("Hold a run and its subagents before their next model call or tool call."))
@_wait
def pause(call: Invocation, session: str, wait_s: float, as_json: bool) -> None:
    with controlling(call) as control:
        control.pause(id := session_named(call, control, session))
        control.wait_for_rest(id, wait_s)
        _show_family(call, control, id, as_json)


@_about_a_run(later("Let a held run make one model call or one tool call."))
@_pending
@_wait
def step(call: Invocation, session: str, pending: str | None, wait_s: float, as_json: bool) -> None:
    with controlling(call) as control:
        id = session_named(call, control, session)
        shown = control.hold(id, pending)
        control.step(id, shown)
        control.wait_for_rest(shown.session if shown else id, wait_s)
        _show_family(call, control, id, as_json)


@_about_a_run(later("Release a held run, and let it go on."), "continue")
@_pending
def resume(call: Invocation, session: str, pending: str | None, as_json: bool) -> None:
    with controlling(call) as control:
        id = session_named(call, control, session)
        _show(call, control.resume(id, control.hold(id, pending)), as_json)


@_about_a_run(later("Allow the one call that a run is asking about."))
@_pending
def approve(call: Invocation, session: str, pending: str | None, as_json: bool) -> None:
    _answer(call, session, pending, ("approval",), as_json, Control.approve)


@_about_a_run(later("Refuse the call that a run is asking about, or decline its questions."))
@_pending
def deny(call: Invocation, session: str, pending: str | None, as_json: bool) -> None:
    _answer(call, session, pending, ("approval", "question"), as_json, Control.deny)


@_about_a_run(
    later("Answer a run's questions, with one ANSWER for each: an option's label, several with commas, or any text.")
)
@click.argument("texts", metavar="ANSWER...", nargs=-1, required=True)
@_pending
def answer(call: Invocation, session: str, texts: tuple[str, ...], pending: str | None, as_json: bool) -> None:
    def act(control: Control, shown: Pending) -> Run:
        return control.answer(shown, answers_from(shown.questions, texts))

    _answer(call, session, pending, ("question",), as_json, act)


@_about_a_run(later("Give a held call other ARGUMENTS: a JSON object, or - for stdin. The run stays held."))
@click.argument("arguments")
@_call
@_pending
def edit(
    call: Invocation, session: str, arguments: str, call_id: str | None, pending: str | None, as_json: bool
) -> None:
    def act(control: Control, shown: Pending) -> Run:
        return control.edit(shown, shown.call_named(call_id).id, _or_stdin(arguments))

    _answer(call, session, pending, ("calls",), as_json, act)


@_about_a_run(later("Have a held call not run, and tell the model so. The run stays held."))
@_call
@_pending
def skip(call: Invocation, session: str, call_id: str | None, pending: str | None, as_json: bool) -> None:
    def act(control: Control, shown: Pending) -> Run:
        return control.skip(shown, shown.call_named(call_id).id)

    _answer(call, session, pending, ("calls",), as_json, act)


@_about_a_run(
    later("Give the model RESULT, or - for stdin, as a held call's result. A call that has yet to run will not run.")
)
@click.argument("result")
@_call
@_pending
def replace(
    call: Invocation, session: str, result: str, call_id: str | None, pending: str | None, as_json: bool
) -> None:
    def act(control: Control, shown: Pending) -> Run:
        return control.replace(shown, shown.call_named(call_id).id, _or_stdin(result))

    _answer(call, session, pending, ("calls", "result"), as_json, act)


def _answer(
    call: Invocation,
    session: str,
    pending: str | None,
    kinds: tuple[str, ...],
    as_json: bool,
    act: Callable[[Control, Pending], Run],
) -> None:
    with controlling(call) as control:
        id = session_named(call, control, session)
        act(control, control.awaited(id, kinds, pending))
        _show_family(call, control, id, as_json)


def _or_stdin(text: str) -> str:
    return read_stdin(CONFIG_BYTES) if text == "-" else text


def _show_family(call: Invocation, control: Control, session: str, as_json: bool) -> None:
    own, *subagents = control.family(session) or [control.run(session)]
    for run in [own] if as_json else [own, *(run for run in subagents if run.pending)]:
        _show(call, run, as_json)


def _show(call: Invocation, run: Run, as_json: bool) -> None:
    if as_json:
        print_json({"session": run.session, "state": run.state, "pending": next(iter(run.pending), None)})
    else:
        call.print_lines(run_lines(run))
