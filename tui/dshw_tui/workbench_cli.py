"""`dshw [ID or PATH]`: starts the app."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dshw.base.errors import DshwError
from dshw.home import FullHome
from dshw.sessions.logs import home_around, locate
from dshw.settings.loading import load_config
from dshw_tui.console.common import Command, Invocation
from dshw_tui.console.garbage import put_off_next_collection, without_collecting_garbage
from dshw_tui.console.terminal import when_ended
from dshw_tui.features import refuse_misspelt_command
from dshw_tui.text.i18n import later
from dshw_tui.ui.keymap import Keymap

if TYPE_CHECKING:
    from dshw_tui.app import Workbench


@click.command(cls=Command, help=later("Open the workbench on a session, a log file or a home."))
@click.argument("target", required=False, metavar="")
@click.pass_context
def open_workbench(ctx: click.Context, target: str | None = None) -> None:
    call: Invocation = ctx.obj
    home, source = call.home.path, None
    if target and os.path.isdir(Path(target, "sessions")):  # noqa: PTH112
        home = Path(target).resolve()
    elif target:
        source = _locate(call.home, target)
        home = home_around(source) or home
    keymap = Keymap(call.config)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise DshwError("no_terminal", "The workbench needs a terminal. In a script, use dshw sessions or dshw trace.")

    # The Kitty key protocol loses text typed through an input method. Textual reads this as it is imported.
    os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    with without_collecting_garbage():
        from dshw_tui.app import Workbench  # noqa: PLC0415 (Textual must be imported after the lines above)
    put_off_next_collection()

    if call.demo:
        _play_demo(ctx, home)
    app = Workbench(home, call.config, keymap, source=source, demo=call.demo)
    while (wanted := _run(app)) and wanted != "demo":  # the path of another home
        app = Workbench(Path(wanted), config := load_config(), Keymap(config))
    if wanted:
        from dshw_tui.demo import sandbox  # noqa: PLC0415 (only the demo needs it)

        home = ctx.with_resource(sandbox())
        _play_demo(ctx, home)
        app = Workbench(home, load_config(), keymap, demo=True)
        _run(app)
    ctx.exit(app.return_code or 0)


def _play_demo(ctx: click.Context, home: Path) -> None:
    from dshw_tui.demo.run import playing_run  # noqa: PLC0415 (only the demo needs it)

    ctx.with_resource(playing_run(home))


def _run(app: "Workbench") -> str | None:
    """Run the app. A dropped connection or `kill` ends it as `q` does, so that its work is cancelled and recorded."""
    import asyncio  # noqa: PLC0415 (Textual loads it first, with the collector off)

    def leave() -> None:
        if app.is_running:
            asyncio.get_running_loop().call_soon_threadsafe(app.exit)

    when_ended(leave)
    return app.run()


def _locate(home: FullHome, target: str) -> Path:
    """Find the session. If there is none and `target` looks like a misspelt command, suggest that."""
    try:
        return locate(home, target)
    except DshwError:
        refuse_misspelt_command(target)
        raise
