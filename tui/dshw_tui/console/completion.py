"""Shell completion."""

from typing import get_args

import click
from click.shell_completion import CompletionItem, get_completion_class

from dshw.base.paths import harness_home
from dshw.sessions.logs import session_folders
from dshw.sessions.session import Status
from dshw_tui.console.common import Command
from dshw_tui.text.i18n import later


@click.command(
    cls=Command,
    help=later('Print the script that completes commands and ids.\n\nIn ~/.bashrc: eval "$(dshw completion bash)"'),
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(ctx.find_root().command, {}, "dshw", "_DSHW_COMPLETE").source())


def session_ids(ctx: click.Context, _: click.Parameter | None, typed: str) -> list[CompletionItem]:
    """Complete a session's id, with or without its `session-` prefix."""
    ids = session_folders(harness_home(ctx.find_root().params.get("home"))).values()
    forms = (id if id.startswith(typed) else id.removeprefix("session-") for id in sorted(ids) if id.isprintable())
    return [CompletionItem(form) for form in forms if form.startswith(typed)]


def filter_terms(_ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Complete a term of a session filter."""
    offered = [*(f"is:{status}" for status in (*get_args(Status), "problem")), "cwd:", "model:", "tool:", "since:"]
    return [term for term in offered if term.startswith(typed)]
