"""`dshw cap`."""

import sys
from collections.abc import Callable, Iterable
from contextlib import closing

import click
import msgspec
from msgspec.structs import replace

from dshw.base import clock
from dshw.base.errors import DshwError, Problem, closest
from dshw.base.paths import harness_home
from dshw.capabilities import advice
from dshw.capabilities.changes import CapabilityChange
from dshw.capabilities.entry import TYPES, Capability, Marks, Type
from dshw.capabilities.inventory import Inventory
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.records import answer_record, entry_record, scan_record, used_entry_record
from dshw.capabilities.search.model import download_model
from dshw.capabilities.use import read_usage
from dshw.sessions.logs import require_home
from dshw_tui.capabilities.text import answer_lines, change_row, counts, entry_document, entry_row
from dshw_tui.console.common import Group, Invocation, answer_stdin, json_option, print_json, tell, terminal_width
from dshw_tui.console.garbage import without_collecting_garbage
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import wrap


class _Question(msgspec.Struct):
    query: str


def _types(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    types = tuple(word.strip().lower() for each in given for word in each.replace("，", ",").split(",") if word.strip())
    for word in set(types).difference(TYPES):
        raise click.BadParameter(
            t("{word!r}. Try: {types}.", word=word, types=closest(word, TYPES) or ", ".join(TYPES))
        )
    return types


_type_option = click.option(
    "--type", "types", multiple=True, metavar="TYPES", callback=_types, help=later("Only these, such as skill,mcp.")
)
_source_option = click.option(
    "--source", default="", metavar="TEXT", help=later("Of several with that name, the one whose path holds this.")
)


@click.group(cls=Group, help=later("Find what this machine can do, and how to call it."))
def cap() -> None:
    pass


@cap.command(help=later("Find what does a job. TEXT may be English or Chinese."))
@click.argument("words", nargs=-1, metavar="TEXT")
@_type_option
@click.option("--limit", type=click.IntRange(1, sys.maxsize), default=5, metavar="N", help=later("Default: 5."))
@click.option("--jsonl", is_flag=True, help=later("Read a line with a query; answer with one."))
@json_option
@click.pass_context
def find(
    ctx: click.Context, words: tuple[str, ...], types: tuple[Type, ...], limit: int, jsonl: bool, as_json: bool
) -> None:
    if bool(words) == jsonl:
        raise click.UsageError(t("Give either a text, or --jsonl and lines on stdin."))
    inventory = _inventory(ctx.obj)
    with without_collecting_garbage():
        problems = inventory.scan().problems
        _report(inventory.prepare())
    if jsonl:
        all_read = answer_stdin(_Question, lambda asked: answer_record(inventory.find(asked.query, types, limit)))
        ctx.exit(0 if all_read else 1)
    answer = inventory.find(" ".join(words), types, limit)
    if as_json:
        print_json(answer_record(answer))
    else:
        ctx.obj.print_lines(answer_lines(answer, _width()))
    if problems and answer.verdict != "confident":
        tell(t("Problems in the scan: {count}. dshw cap scan lists them.", count=len(problems)))


@cap.command("list", help=later("List everything, with how often sessions have used it."))
@_type_option
@click.option("--unused", is_flag=True, help=later("Only the skills, servers and tools that no session has used."))
@json_option
@click.pass_obj
def list_entries(call: Invocation, types: tuple[Type, ...], unused: bool, as_json: bool) -> None:
    inventory = _inventory(call)
    _report(inventory.scan().problems)
    usage = read_usage(inventory.places.home, inventory.entries)
    entries = [each for each in inventory.entries if each.is_listed(types)]
    entries = list(filter(usage.never_used, entries)) if unused else entries
    if as_json:
        print_json([used_entry_record(entry, usage) for entry in entries])
    elif entries:
        call.print_lines(entry_row(entry, usage.of(entry), _width(), clock.now_ms()) for entry in entries)
    else:
        tell(t("There is nothing of that kind."))


@cap.command(help=later("Say how to call NAME; or, if it is not here, how to get it."))
@click.argument("name")
@_type_option
@json_option
@click.pass_obj
def guide(call: Invocation, name: str, types: tuple[Type, ...], as_json: bool) -> None:
    inventory = _inventory(call)
    home, everything = inventory.places.home, inventory.entries
    try:
        entries, tips = inventory.named(name, types), []
    except DshwError as error:
        entries, tips = [], [error.problem, *advice.on_getting(name, home, everything, *types[:1])]
    usage = read_usage(home, everything)
    if as_json:
        found = [used_entry_record(entry, usage) for entry in entries]
        print_json({"entries": found, "advice": [tip.to_json() for tip in tips]})
        return
    call.print_lines(row for tip in tips for row in wrap([(explain(tip), "plain")], _width()))
    for number, entry in enumerate(entries):
        lines = [*([[]] if number else []), *entry_document(entry, None, usage, clock.now_ms()).lines]
        call.print_lines(row for line in lines for row in wrap(line, _width()))


@cap.command(help=later("Have NAME found by other words too. Quote an alias of several words."))
@click.argument("name")
@click.argument("aliases", nargs=-1, metavar="[ALIAS]...")
@click.option("--clear", is_flag=True, help=later("First remove the aliases that you gave it."))
@_type_option
@_source_option
@json_option
def alias(
    name: str, aliases: tuple[str, ...], clear: bool, types: tuple[Type, ...], source: str, as_json: bool
) -> None:
    def change(marks: Marks) -> Marks:
        return (replace(marks, aliases=()) if clear else marks).with_aliases(aliases)

    _mark(name, types, source, change, as_json)


@cap.command(help=later("Give NAME a note or a priority, or hide it from searches."))
@click.argument("name")
@click.option("--note", metavar="TEXT", help=later("Searched, and shown in place of its description."))
@click.option("--priority", type=click.IntRange(-10, 10), metavar="N", help=later("From -10 to 10. 0 is neutral."))
@click.option("--hide/--show", "hidden", default=None, help=later("Leave it out of searches, or put it back."))
@_type_option
@_source_option
@json_option
def mark(name: str, types: tuple[Type, ...], source: str, as_json: bool, **given: object) -> None:
    changes = {field: value for field, value in given.items() if value is not None}
    _mark(name, types, source, lambda marks: replace(marks, **changes), as_json)


def _mark(name: str, types: tuple[Type, ...], source: str, change: Callable[[Marks], Marks], as_json: bool) -> None:
    call: Invocation = click.get_current_context().obj
    inventory = _inventory(call)
    chosen, *others = inventory.named(name, types, source)
    entry: Capability = inventory.mark(chosen, change)
    if as_json:
        print_json(entry_record(entry))
    else:
        call.print_lines(entry_document(entry, None, None, clock.now_ms()).lines)
    for other in others:
        tell(t("Another has that name, and --source chooses it: {path}", path=other.source))


@cap.command(help=later("Scan now, and say what has changed and what could not be read."))
@json_option
@click.pass_obj
def scan(call: Invocation, as_json: bool) -> None:
    done = _inventory(call).scan(retry=True)
    if as_json:
        print_json(scan_record(done))
        return
    call.print_lines(wrap(counts(done.entries), _width()))
    _print_changes(call, done.changes, t("This was the first scan.") if done.is_first else t("Nothing has changed."))
    _report(done.problems)


@cap.command(help=later("List what has changed since the last scan, without saving a new one."))
@json_option
@click.pass_obj
def stale(call: Invocation, as_json: bool) -> None:
    found = _inventory(call).unsaved_changes()
    if as_json:
        print_json(found)
    else:
        _print_changes(call, found, t("Nothing has changed."))


@cap.command(help=later("List the changes that scans have found, newest first."))
@json_option
@click.pass_obj
def changes(call: Invocation, as_json: bool) -> None:
    inventory = _inventory(call)
    inventory.scan()
    if as_json:
        print_json(inventory.history())
    else:
        _print_changes(call, inventory.history(), t("Nothing has changed."))


@cap.command(help=later("Download the model that lets search go by meaning too (480 MB, from Hugging Face)."))
@json_option
def download(as_json: bool) -> None:
    folder = download_model()
    if as_json:
        print_json({"path": str(folder)})
    else:
        tell(t("Saved to {path}", path=folder))


def _inventory(call: Invocation) -> Inventory:
    home = harness_home(call.home_path)
    if call.named_home:  # with no harness at all, there are still programs to find
        require_home(home)
    return click.get_current_context().with_resource(closing(Inventory(ScanPlaces.here(home, call.demo), call.config)))


def _print_changes(call: Invocation, found: list[CapabilityChange], otherwise: str) -> None:
    call.print_lines([change_row(change, _width(), clock.now_ms()) for change in found] or [[(otherwise, "dim")]])


def _report(problems: Iterable[Problem]) -> None:
    for each in problems:
        tell(f"dshw: {explain(each)}")


def _width() -> int:
    return terminal_width(120)
