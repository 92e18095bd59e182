"""Gets text out of the workbench: to the clipboard, a file, a pager or an editor."""

import os
import shlex
import subprocess
from collections.abc import Callable
from contextlib import suppress

import click
from textual.app import SuspendNotSupported
from textual.dom import DOMNode

from dshw.base.errors import DshwError, reason
from dshw.base.files import as_text
from dshw.base.limits import LOG_LINE_BYTES
from dshw.base.paths import expand_user
from dshw.base.programs import find_program
from dshw.base.text import clean, encodable
from dshw_tui.console.external import editor_command, page, pager_command
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, t
from dshw_tui.ui.interface import WorkbenchBase, workbench_of
from dshw_tui.ui.workers import in_thread

_TERMINAL_COPY_CHARACTERS = 1_000_000  # a longer escape sequence would stall a slow link


def fetch(node: DOMNode, build: Callable[[], Document], receive: Callable[[str], object]) -> None:
    """Build a document in a thread, and there give its whole text to `receive`."""
    workbench = workbench_of(node)

    def work() -> None:
        try:
            if text := build().text:
                receive(text)
            else:
                workbench.toast(t("Nothing here for this row."))
        except DshwError as error:
            workbench.toast(explain(error.problem), "error")

    in_thread(node, "fetch text", work)


def copy(workbench: WorkbenchBase, text: str) -> None:
    """Copy to the clipboard through the terminal, tmux and the system, and say how it went.

    The terminal's way (OSC 52) works over SSH, but never reports whether it did.
    """
    text = encodable(text)
    if sent := len(text) <= _TERMINAL_COPY_CHARACTERS:
        workbench.copy_to_clipboard(text)

    def copy_locally() -> None:
        import pyperclip  # noqa: PLC0415 (the picker loads this module before the first paint)

        if "TMUX" in os.environ and (tmux := find_program("tmux")):  # which by default swallows OSC 52 from programs
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run([tmux, "load-buffer", "-w", "-"], input=text.encode(), capture_output=True, timeout=5)
        try:
            pyperclip.copy(text)
            confirmed = "SSH_CONNECTION" not in os.environ and pyperclip.paste() == text
        except (pyperclip.PyperclipException, OSError, UnicodeError):
            confirmed = False
        key = workbench.keymap.key_for("save")
        if confirmed:
            workbench.toast(t("Copied {count:,} characters.", count=len(text)))
        elif sent:
            workbench.toast(t("Asked the terminal to copy. If nothing arrives, {key} saves to a file.", key=key))
        else:
            workbench.toast(t("Too long to copy through the terminal. {key} saves to a file.", key=key), "warning")

    in_thread(workbench, "copy", copy_locally)


def save(workbench: WorkbenchBase, text: str, name: str) -> None:
    """Write `text` to a new file, never over an existing one. It blocks, so call it from a thread."""
    path = expand_user(name).absolute()
    try:
        with open(path, "xb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
            file.write(encodable(text).encode())
    except OSError as error:
        workbench.toast(t("Cannot write {path}: {why}", path=path, why=reason(error)), "error")
    else:
        workbench.toast(t("Saved to {path}", path=path))


def open_outside(workbench: WorkbenchBase, text: str, editor: bool) -> None:
    """Open a throwaway copy in the editor, or cleaned text in the pager, which may pass escape sequences on."""
    if editor:
        _run_outside(
            workbench,
            editor_command,
            lambda command: click.edit(encodable(text), editor=shlex.join(command), require_save=False),
        )
    else:
        _run_outside(workbench, pager_command, lambda command: page(command, clean(text) + "\n"))


def edit_text(workbench: WorkbenchBase, text: str, extension: str, saved: Callable[[str], object]) -> None:
    """Open `text` in the user's editor, and pass on what they save, if they do."""

    def edit(command: list[str]) -> None:
        # As bytes, because click would take any encoding but UTF-8 for an error, and would add a newline.
        edited = click.edit(encodable(text).encode(), editor=shlex.join(command), extension=extension)
        if edited is not None:
            saved(as_text(edited, t("The edited text"), LOG_LINE_BYTES))

    _run_outside(workbench, editor_command, edit)


def edit_file(workbench: WorkbenchBase, path: str) -> None:
    """Open a file in the user's editor."""
    _run_outside(workbench, editor_command, lambda command: click.edit(filename=path, editor=shlex.join(command)))


def _run_outside(workbench: WorkbenchBase, find: Callable[[], list[str]], run: Callable[[list[str]], object]) -> None:
    try:
        command = find()
        with workbench.suspend():
            try:  # errors are caught here, or the screen would not come back
                run(command)
            except click.ClickException as error:
                workbench.toast(error.format_message(), "error")
            except DshwError as error:
                workbench.toast(explain(error.problem), "error")
    except DshwError as error:
        workbench.toast(explain(error.problem), "error")
    except SuspendNotSupported:
        workbench.toast(t("This terminal cannot be handed to another program."), "error")
