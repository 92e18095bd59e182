"""`dshw kobold`: uses and manages the local model."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from dshw.base.code_pages import piped_as_unicode
from dshw.base.errors import DshwError, Problem, UsageError, problem
from dshw.base.jsonfile import parse_line
from dshw.base.limits import PROMPT_BYTES
from dshw.base.text import clean
from dshw.kobold import sources, tasks
from dshw.kobold.batch import Item, Outcome, PromptBatch
from dshw.kobold.server import Server
from dshw.kobold.status import Monitor, Status
from dshw.kobold.tasks import LocalAnswer, Mode, Sampling
from dshw_tui.console.common import Group, Invocation, Number, json_option, print_json, print_text, read_stdin, tell
from dshw_tui.console.wildcards import expand_wildcards
from dshw_tui.kobold.text import facts, footer, headline, setup_help
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import text_of

_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

_base_url = click.option("--base-url", metavar="URL", help=later("The server, in place of kobold.base_url."))
_system = click.option("--system", metavar="TEXT", help=later("A system prompt."))


def _sampling_options(command: _Function) -> _Function:
    for option in (
        click.option("--stop", multiple=True, metavar="TEXT", help=later("End the answer at this text. Repeatable.")),
        click.option("--max-tokens", type=click.IntRange(min=1), metavar="N", help=later("The longest answer.")),
        click.option("--temperature", type=Number(0, 2), help=later("Lower is more exact.")),
    ):
        command = option(command)
    return command


@click.group(cls=Group, help=later("Use and manage the local model (KoboldCpp, llama-server or the like)."))
def kobold() -> None:
    pass


@kobold.command(help=later("Show the server's state. This never starts it."))
@_base_url
@json_option
@click.pass_obj
def status(call: Invocation, base_url: str | None, as_json: bool) -> None:
    configured = base_url or call.config.kobold.configured
    _show_status(call, _with_server(call, base_url, _look) if configured else Status(state="unconfigured"), as_json)


@kobold.command(help=later("Start the server, and wait for its model to load."))
@_base_url
@json_option
@click.pass_obj
def start(call: Invocation, base_url: str | None, as_json: bool) -> None:
    async def work(server: Server) -> Status:
        await server.start(pin=True)
        return await _look(server)

    _show_status(call, _with_server(call, base_url, work), as_json)


@kobold.command(help=later("Stop the server, if dshw started it."))
@_base_url
@json_option
@click.pass_obj
def stop(call: Invocation, base_url: str | None, as_json: bool) -> None:
    async def work(server: Server) -> Status:
        await server.stop()
        return await _look(server)

    _show_status(call, _with_server(call, base_url, work), as_json)


@kobold.command(help=later("Print the password that dshw gives the server, for its web page or another client."))
@_base_url
@json_option
@click.pass_obj
def password(call: Invocation, base_url: str | None, as_json: bool) -> None:
    async def work(server: Server) -> str:
        return server.password_for_others()

    found = _with_server(call, base_url, work)
    if as_json:
        print_json({"password": found})
    else:
        print_text(found)


@kobold.command(help=later("Ask the local model, starting it if need be.\n\nA PROMPT of - is read from stdin."))
@click.argument("prompt")
@_system
@_sampling_options
@_base_url
@json_option
@click.pass_obj
def run(
    call: Invocation, /, prompt: str, system: str | None, base_url: str | None, as_json: bool, **chosen: Any
) -> None:
    if prompt == "-":
        prompt = read_stdin(PROMPT_BYTES)
    sampling = _sampling(chosen)
    _show_answer(_with_server(call, base_url, lambda server: tasks.run(server, prompt, sampling, system)), as_json)


@kobold.command(help=later("Have the local model describe, read or compare images.\n\nAn IMAGE is a file or a URL."))
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...", callback=expand_wildcards)
@click.option("--mode", type=click.Choice(["analyze", "ocr", "compare"]), default="analyze", help=later("The task."))
@click.option("--prompt", metavar="TEXT", help=later("Your own question, in place of the mode's."))
@_sampling_options
@_base_url
@json_option
@click.pass_obj
def vision(
    call: Invocation,
    /,
    images: tuple[str, ...],
    mode: Mode,
    prompt: str | None,
    base_url: str | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    async def work(server: Server) -> LocalAnswer:
        tasks.check_count(len(images), mode)
        pictures = [
            await (sources.from_url(image) if sources.is_url(image) else sources.from_file(Path(image)))
            for image in images
        ]
        return await tasks.vision(server, pictures, _sampling(chosen), mode, prompt)

    _show_answer(_with_server(call, base_url, work), as_json)


@kobold.command(
    help=later(
        "Run one prompt over many text or image files. Run it again to go on after an interruption.\n\n"
        "Each text follows the PROMPT, or takes the place of {{input}} in it."
    )
)
@click.argument("prompt")
@click.argument("files", nargs=-1, metavar="[FILE]...", callback=expand_wildcards)
@click.option("--jsonl", is_flag=True, help=later("Read a line with input or path for each item, and answer with one."))
@click.option("--fresh", is_flag=True, help=later("Ask again for the answers that an earlier run saved."))
@_system
@_sampling_options
@_base_url
@json_option
@click.pass_context
def batch(
    ctx: click.Context,
    /,
    prompt: str,
    files: tuple[str, ...],
    jsonl: bool,
    fresh: bool,
    system: str | None,
    base_url: str | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    if bool(files) == jsonl or (jsonl and as_json):
        raise UsageError("usage", "Give either files, or --jsonl and lines on stdin. --json goes only with files.")
    items = _items_on_stdin() if jsonl else (Item(name, Path(name)) for name in files)
    records: list[dict[str, Any]] = []

    async def work(server: Server) -> int:
        done = failed = 0
        async for outcome in PromptBatch(prompt, _sampling(chosen), system).run(server, items, fresh):
            done, failed = done + 1, failed + bool(outcome.problem)
            _tell_progress(f"{done}/{len(files)}" if files else str(done), outcome)
            if jsonl:
                print_json(outcome.to_json())
            elif as_json:
                records.append(outcome.to_json())
            elif outcome.answer:
                print_text(clean(f"==> {outcome.name} <==\n{outcome.answer.text.strip()}\n"))
        return failed

    failed = _with_server(ctx.obj, base_url, work)
    if as_json:
        print_json(records)
    if failed:
        tell(t("{count} failed. The same command tries only those again.", count=failed))
        ctx.exit(1)


def _next_line() -> bytes:
    """Read a line of stdin, and let Ctrl-C interrupt it. asyncio would only cancel, which a blocked read ignores."""
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler):
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return piped_as_unicode(sys.stdin.buffer.readline())
    finally:
        signal.signal(signal.SIGINT, handler)


def _items_on_stdin() -> Iterator[Item]:
    for number, line in enumerate(iter(_next_line, b""), 1):
        if not line.strip():
            continue
        try:
            fields: Any = parse_line(line, object, str(number), "bad_line")
        except DshwError:
            fields = None
        name = str(fields.get("id", number) if isinstance(fields, dict) else number)
        match fields:
            case {"input": str(text)} if "path" not in fields:
                yield Item(name, text)
            case {"path": str(path)} if "input" not in fields:
                yield Item(name, Path(path))
            case _:
                wording = 'Line {line} is not a UTF-8 JSON object with a text under either "input" or "path".'
                yield Item(name, problem("bad_line", wording, line=number))


def _tell_progress(place: str, outcome: Outcome) -> None:
    notes = [outcome.problem] if outcome.problem else outcome.answer.warnings if outcome.answer else ()
    word = t("failed") if outcome.problem else t("already done") if outcome.resumed else t("done")
    tell(" ".join([f"[{place}] {outcome.name}: {word}.", *map(explain, notes)]))


def _sampling(chosen: dict[str, Any]) -> Sampling:
    return Sampling(**chosen)


def _with_server(call: Invocation, base_url: str | None, work: Callable[[Server], Awaitable[_Result]]) -> _Result:

    async def main() -> _Result:
        async with Server(call.config, base_url, on_launch=_tell_launch) as server:
            return await work(server)

    return asyncio.run(main())  # which turns Ctrl-C into cancelling, and so into an abort on the server


def _tell_launch(warnings: list[Problem]) -> None:
    tell(t("Starting the model's server…"))
    for warning in warnings:
        tell(explain(warning))


async def _look(server: Server) -> Status:
    return await Monitor(server).look()


def _show_status(call: Invocation, found: Status, as_json: bool) -> None:
    if as_json:
        print_json(found.to_json())
    else:
        call.print_lines([headline(found), *(setup_help() if found.state == "unconfigured" else facts(found))])


def _show_answer(answer: LocalAnswer, as_json: bool) -> None:
    if as_json:
        print_json(answer.to_json())
    else:
        print_text(clean(answer.text.strip()))
        tell(text_of(footer(answer)))
    for warning in answer.warnings:
        tell(explain(warning))
