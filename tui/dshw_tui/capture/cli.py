"""`dshw capture`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import click

from dshw.base import clock
from dshw.base.paths import harness_home
from dshw.base.text import clean
from dshw.capture.calls import CapturedCall, Response, call_filter, call_record
from dshw.capture.diff import diff as diff_calls
from dshw.capture.store import CaptureStore
from dshw.capture.tail import follow
from dshw.capture.thunderforge import import_folder
from dshw.judge.store import JudgeStore
from dshw.privacy.forget import session_named, stored_sessions
from dshw.sessions.logs import require_home, session_folders
from dshw_tui.capture.text.details import answer_of, diff_of, messages_of
from dshw_tui.capture.text.rows import block_text, call_line
from dshw_tui.console.common import (
    Group,
    Invocation,
    json_option,
    print_json,
    print_text,
    refuse_options,
    tell,
    terminal_width,
)
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line

_POLL_S = 0.05
_FILTERING = {"ignore_unknown_options": True}  # `-is:ok` is a filter
_filter_argument = click.argument("words", nargs=-1, metavar="[FILTER]...")
_session_option = click.option(
    "--session", metavar="ID", shell_complete=session_ids, help=later("Only this session's.")
)


@click.group(cls=Group, help=later("Read the model calls that dshw has captured."))
def capture() -> None:
    pass


def _store(call: Invocation) -> CaptureStore:
    home, context = harness_home(call.home_path), click.get_current_context()
    store = context.with_resource(CaptureStore(home))
    if not store.sessions():  # captures outlive their home, but without any a wrong path is the likely cause
        require_home(home)
    return store


def _wanted(
    call: Invocation, store: CaptureStore, words: tuple[str, ...], session: str | None
) -> Callable[[CapturedCall], bool]:
    refuse_options(words)
    matches = call_filter(" ".join(words))
    logged = session_folders(harness_home(call.home_path)).values() if session is not None else ()
    name = None if session is None else session_named(session, {*store.sessions(), *logged})
    return lambda captured: name in (None, captured.session) and matches(captured)


def _lines(calls: list[CapturedCall]) -> Iterator[Line]:
    width, now_ms = terminal_width(120), clock.now_ms()
    for call in calls:
        session = (call.session or "").removeprefix("session-")
        yield [
            (f"{call.id:5} ", "key"),
            *call_line(call, width - 6, now_ms, session=session[:8] if len(session) >= 32 else session),
        ]


@capture.command(
    "list",
    context_settings=_FILTERING,
    help=later(
        "List captured calls, oldest first.\n\n"
        "FILTER takes free text, is:failed, purpose:title, provider:, model: and session:. A leading - negates a term."
    ),
)
@_filter_argument
@_session_option
@click.option("--limit", type=click.IntRange(1, sys.maxsize), metavar="N", help=later("Only the latest N."))
@json_option
@click.pass_obj
def list_calls(call: Invocation, words: tuple[str, ...], session: str | None, limit: int | None, as_json: bool) -> None:
    store = _store(call)
    calls = store.calls(_wanted(call, store, words, session), limit=limit)
    if as_json:
        print_json(list(map(call_record, calls)))
    elif calls:
        call.print_lines(_lines(calls))
    else:
        tell(t("No captured call matches.") if words or session else t("Nothing is captured. dshw doctor says why."))


@capture.command(help=later("Show one call: what was sent and what came back."))
@click.argument("id", type=int)
@json_option
@click.pass_obj
def show(call: Invocation, id: int, as_json: bool) -> None:
    store = _store(call)
    found, payload = store.call(id), store.payload(id)
    if as_json:
        print_json(call_record(found) | {"request": payload.request, "response": payload.response})
    else:
        call.print_lines([*messages_of(payload).lines, [], *answer_of(found, payload.response, clock.now_ms()).lines])


@capture.command(help=later("Show what changed from one call to another, message by message."))
@click.argument("a", type=int, metavar="ID")
@click.argument("b", type=int, metavar="ID")
@json_option
@click.pass_obj
def diff(call: Invocation, a: int, b: int, as_json: bool) -> None:
    store = _store(call)
    first, second = store.call(a), store.call(b)
    found = diff_calls(store.payload(a), store.payload(b))
    if as_json:
        print_json(found)
    else:
        call.print_lines(diff_of(first, second, found).lines)


@capture.command(
    context_settings=_FILTERING, help=later("Follow calls and their answers as they arrive, until Ctrl+C.")
)
@_filter_argument
@_session_option
@click.option(
    "--last", type=click.IntRange(0, sys.maxsize), default=10, metavar="N", help=later("Start with the latest N.")
)
@click.option("--json", "as_json", is_flag=True, help=later("Print a line of JSON for each call as it ends."))
@click.pass_obj
def tail(call: Invocation, words: tuple[str, ...], session: str | None, last: int, as_json: bool) -> None:
    store, printer = _store(call), _AnswerPrinter()
    for window in follow(store, _wanted(call, store, words, session), last):
        for each in window.calls:
            if each.id in window.in_flight:
                if not as_json:
                    printer.print_new(each.id, window.in_flight[each.id])
            elif as_json:
                print_json(call_record(each))
            else:
                printer.finish(each.id, store)
                call.print_lines(_lines([each]))
        time.sleep(_POLL_S)


class _AnswerPrinter:
    """Prints answers word by word. When several are in flight, each stretch is labelled with its call."""

    def __init__(self) -> None:
        self._printed: dict[int, dict[int, int]] = {}  # by call and block, how many characters
        self._current_block: tuple[int, int] | None = None

    def print_new(self, id: int, response: Response) -> None:
        printed = self._printed.setdefault(id, {})
        for index, block in enumerate(response.blocks):
            text = block_text(block)[0]
            if news := text[printed.get(index, 0) :]:
                if self._current_block != (id, index):
                    self._end_line()
                    news = f"{id:5} {t('thinking') + ': ' if block.get('type') == 'reasoning' else ''}{news}"
                printed[index], self._current_block = len(text), (id, index)
                shown = clean(news).replace("\n", "\n      ")
                click.echo(shown.encode(sys.stdout.encoding, "replace"), nl=False)

    def finish(self, id: int, store: CaptureStore) -> None:
        if id in self._printed:
            for response in store.responses([id]).values():
                self.print_new(id, response)
            del self._printed[id]
        self._end_line()

    def _end_line(self) -> None:
        if self._current_block:
            print_text("")
        self._current_block = None


@capture.command(
    "import", help=later("Import a ThunderForge capture folder. It is redacted on the way, and left as it is.")
)
@click.argument("folder", type=click.Path(path_type=Path), metavar="DIR")
@json_option
@click.pass_obj
def import_calls(call: Invocation, folder: Path, as_json: bool) -> None:
    counts = import_folder(folder, harness_home(call.home_path), _store(call), call.config)
    if as_json:
        print_json(counts)
        return
    print_text(
        t("Calls imported: {count}. Joined to their steps: {joined}.", count=counts.imported, joined=counts.joined)
    )
    for count, what in (
        (counts.unjoined, t("Not joined, since no log here holds their messages")),
        (counts.already_there, t("Already there")),
        (counts.torn_lines, t("Torn lines skipped")),
        (counts.missing_files, t("Listed, but no longer there")),
        (counts.unreadable_files, t("Unreadable files skipped")),
    ):
        if count:
            print_text(f"{what}: {count}")


@capture.command(
    help=later("Delete a session's captured calls, and the judge's prompts about it, for good. Its log is not touched.")
)
@click.argument("session", metavar="ID", shell_complete=session_ids)
@json_option
@click.pass_obj
def delete(call: Invocation, session: str, as_json: bool) -> None:

    home = harness_home(call.home_path)
    name = session_named(session, stored_sessions(home))
    with CaptureStore(home) as store:
        count = store.delete_session(name)
    with closing(JudgeStore()) as verdicts:
        erased = verdicts.erase_texts(name)
    if as_json:
        print_json({"session": name, "deleted": count, "verdicts_erased": erased})
    else:
        print_text(clean(t("Calls of {session} deleted: {count}.", session=name, count=count)))
        if erased:
            print_text(t("Verdicts whose prompts and replies were erased: {count}.", count=erased))
