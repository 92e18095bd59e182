"""`dshw export`."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from dshw.analysis.export.bundle import Bundle, gather_bundle
from dshw.analysis.export.contents import Export
from dshw.analysis.export.shareable import with_masks
from dshw.analysis.export.target import checked_target
from dshw.base.drafts import write_out
from dshw.base.errors import DshwError, needs_extra
from dshw.base.text import one_line
from dshw.redaction import Redactor
from dshw.redaction.leftovers import Leftover
from dshw.sessions.session import Session
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell
from dshw_tui.console.completion import filter_terms, session_ids
from dshw_tui.console.encoding import portable_json
from dshw_tui.console.garbage import without_collecting_garbage
from dshw_tui.console.stopping import stoppable
from dshw_tui.export.text import words
from dshw_tui.export.text.formats import FORMATS, FormatName, format_of, render
from dshw_tui.text.i18n import explain, later, t

if TYPE_CHECKING:
    from dshw.analysis.export.sender import SpanSender

_POLL_S, _OUTAGE_POLL_S = 0.5, 5
_MOST_LISTED, _LONGEST_LISTED = 20, 128


@click.command(
    cls=Command,
    help=later(
        "Write a session, with its subagents, to a file; or send it to an OpenTelemetry collector.\n\n"
        "Only a bundle can be opened in dshw again, and replayed. "
        "Secrets are removed and counted. A collector gets no prompts, answers or output without --with-text."
    ),
)
@click.argument("session", required=False, metavar="ID", shell_complete=session_ids)
@click.option(
    "--format",
    "chosen",
    type=click.Choice([*FORMATS, "otlp"]),
    help=later("Default: from the ending of the file's name, or otlp for an address."),
)
@click.option(
    "-o", "--output", "target", default="-", metavar="TARGET", help=later("A file or a collector. Default: stdout.")
)
@click.option("--force", is_flag=True, help=later("Replace the file if it exists."))
@click.option("--redact/--no-redact", default=True, help=later("Remove secrets, which is the default."))
@click.option("--mask", "masks", multiple=True, metavar="TEXT", help=later("Also remove this text. May be repeated."))
@click.option("--mask-random", is_flag=True, help=later("Also remove every random-looking string, such as hashes."))
@click.option("--turns", type=click.IntRange(1), metavar="N", help=later("bundle: keep only the first N turns."))
@click.option("--with-images", is_flag=True, help=later("bundle: also keep the images, which cannot be redacted."))
@click.option("--all", "everything", is_flag=True, help=later("otlp: send every session of the home."))
@click.option(
    "--filter",
    "terms",
    metavar="FILTER",
    shell_complete=filter_terms,
    help=later("otlp: send the sessions that match."),
)
@click.option("--follow", is_flag=True, help=later("otlp: go on sending each span as it ends, until Ctrl+C."))
@click.option("--with-text", is_flag=True, help=later("otlp: also send prompts, answers, arguments and output."))
@json_option
@click.pass_obj
def export(
    call: Invocation,
    session: str | None,
    chosen: FormatName | Literal["otlp"] | None,
    target: str,
    force: bool,
    redact: bool,
    masks: tuple[str, ...],
    mask_random: bool,
    turns: int | None,
    with_images: bool,
    everything: bool,
    terms: str | None,
    follow: bool,
    with_text: bool,
    as_json: bool,
) -> None:
    is_address = target.lower().startswith(("http://", "https://"))
    name = chosen or ("otlp" if is_address else format_of(target))
    many = everything or terms is not None
    if name is None:
        raise click.UsageError(t("Give --format, or a file whose name ends in .html, .md, .json or .zip."))
    if (session is None) != many:
        raise click.UsageError(t("Give the ID of one session. For a collector, give that or else --all or --filter."))
    if (masks or mask_random) and not redact:
        raise click.UsageError(t("--mask and --mask-random cannot go with --no-redact."))
    if "" in masks:
        raise click.UsageError(t("--mask needs the text to remove."))
    if (turns or with_images) and name != "bundle":
        raise click.UsageError(t("--turns and --with-images are for --format bundle."))
    redactor = Redactor.from_config(call.config) if redact else None
    if name == "otlp":
        if mask_random:
            raise click.UsageError(t("--mask-random is for a file. For a collector, name each string with --mask."))
        outcome = _send(call, session, terms or "", target, redactor and redactor.knowing(masks), with_text, follow)
    elif session is None or follow or with_text or is_address:
        raise click.UsageError(t("An address, --all, --filter, --follow and --with-text are for --format otlp."))
    elif as_json and target == "-" and name in ("html", "md", "bundle"):
        raise click.UsageError(t("With --json, name a file with -o."))
    elif name == "bundle" and target == "-" and sys.stdout.isatty():
        raise click.UsageError(t("A bundle is a zip, not text. Name a file with -o."))
    else:
        path = None if target == "-" else _free_path(call, target, force)
        with without_collecting_garbage():
            gathered: Export | Bundle = (
                gather_bundle(call.home, session, redactor, turns, with_images)
                if name == "bundle"
                else call.home.export(session, redactor)
            )
            gathered = with_masks(gathered, [*masks, *(each.text for each in gathered.left_in if mask_random)])
            outcome = _write(gathered, name, path, force)
    if as_json and target != "-":
        print_json({"format": name} | outcome)


def _free_path(call: Invocation, target: str, force: bool) -> Path:
    try:
        return checked_target(target, call.home.path, force)
    except DshwError as error:
        if error.code != "exists":
            raise
        raise DshwError(error.code, later("{path} already exists. --force replaces it."), path=target) from None


def _write(gathered: Export | Bundle, name: FormatName, path: Path | None, force: bool) -> dict[str, object]:
    """Write the file, and return the facts that `--json` prints."""
    if path:
        pieces = list(render(gathered, name))  # first, so that a draft exists only for as long as writing takes
        with stoppable():
            write_out(path, pieces, force)
    else:
        is_json = name in ("json", "perfetto")
        sys.stdout.buffer.writelines(portable_json(piece) if is_json else piece for piece in render(gathered, name))
    notes = [t("Wrote {path}.", path=path)] if path else []
    tell(" ".join([*notes, words.redaction_note(gathered.secrets_removed), *words.warnings(gathered)]))
    _tell_left_in(gathered.left_in)
    counts = {"sessions": len(gathered.traces), "spans": sum(len(trace.spans) for trace in gathered.traces)}
    redaction = {"secrets_removed": gathered.secrets_removed, "left_in": [each.text for each in gathered.left_in]}
    return {"target": str(path), **counts, **redaction, "partial": gathered.partial}


def _tell_left_in(left_in: list[Leftover]) -> None:
    if left_in:
        tell(
            t(
                "Random-looking strings left in: {count:,}. --mask TEXT removes one, --mask-random all.",
                count=len(left_in),
            )
        )
    for text, before in left_in[:_MOST_LISTED]:
        place = t("after {text}", text=one_line(before)) if before.strip() else ""
        tell(f"  {one_line(text, _LONGEST_LISTED)}  {place}".rstrip())
    if len(left_in) > _MOST_LISTED:
        tell("  " + t("{count:,} more, which --json lists.", count=len(left_in) - _MOST_LISTED))


def _send(
    call: Invocation,
    session: str | None,
    terms: str,
    address: str,
    redactor: Redactor | None,
    with_text: bool,
    follow: bool,
) -> dict[str, object]:
    """Send the spans to a collector, and return the facts that `--json` prints."""
    if not (find_spec("opentelemetry") and find_spec("opentelemetry.proto")):
        raise needs_extra("otel")
    from dshw.analysis.export.collector import Collector  # noqa: PLC0415 - needs the otel extra
    from dshw.analysis.export.sender import session_lister  # noqa: PLC0415 - needs the otel extra

    with Collector(address) as collector:
        choose = session_lister(call.home, session, terms)
        sender = call.home.span_sender(collector, redactor, with_text=with_text, following=follow)
        sessions = choose()
        collector.check()
        for each in sessions:
            sender.send(each)
            if each.partial:
                tell(t("{id} was not read in full. {why}", id=each.id, why=explain(each.problems[0])))
        if follow:
            tell(t("Following. Spans go to {origin} as they end. Ctrl+C stops.", origin=collector.origin))
            _follow(sender, choose)
        elif any(each.is_live for each in sessions):
            tell(t("What is still running was not sent. --follow sends it as it ends."))
    counts = {"spans": sender.spans_sent, "sessions": sender.sessions_sent}
    sent = t("Sent to {origin}. Sessions: {sessions:,}. Spans: {spans:,}.", origin=collector.origin, **counts)
    tell(f"{sent} {words.redaction_note(sender.secrets_removed) if with_text else t('No text was sent.')}")
    partial = any(each.partial for each in sessions)
    return {"target": collector.origin, **counts, "secrets_removed": sender.secrets_removed, "partial": partial}


def _follow(sender: "SpanSender", choose: Callable[[], list[Session]]) -> None:
    """Send spans as they end, until Ctrl+C. Retry during an outage, and fail if stopped before it is over."""
    from dshw.analysis.export.collector import UnreachableError  # noqa: PLC0415 - needs the otel extra

    outage: UnreachableError | None = None
    with stoppable(), suppress(KeyboardInterrupt):  # for a service manager, being stopped is no failure
        while True:
            time.sleep(_OUTAGE_POLL_S if outage else _POLL_S)
            try:
                for each in choose():
                    sender.send(each)
            except UnreachableError as error:
                if outage is None:
                    tell(t("{fault}. Trying again until it is back.", fault=explain(error.problem)))
                outage = error
            else:
                if outage:
                    tell(t("The collector is back, and has everything."))
                outage = None
    if outage:
        raise outage
