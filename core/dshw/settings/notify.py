"""The `notify` section of `config.yaml`."""

from typing import Literal

from dshw.settings.section import Section

NoticeKind = Literal["waiting", "paused", "looping", "ended"]


class Notify(Section, frozen=True):
    """How the workbench tells the user that a run needs them."""

    events: tuple[NoticeKind, ...] = ("waiting", "paused", "looping", "ended")
    """What you are told of, also by `bell`: a run waits for your approval or answer, pauses at a breakpoint, starts
    to loop, or ends its turn.
    """

    toast: bool = True
    """Show a message in the workbench."""

    terminal: Literal["none", "osc9", "osc777"] = "none"
    """Ask the terminal for a desktop notification, which also works over SSH. `osc9` is for iTerm2, kitty, WezTerm and
    Ghostty, and `osc777` for foot and urxvt. tmux passes it on only with `allow-passthrough`.
    """

    command: tuple[str, ...] = ()
    """A program to run, with its arguments. It gets the variables `DSHW_EVENT`, `DSHW_SESSION`, `DSHW_TITLE` and
    `DSHW_MESSAGE`, and the same as JSON on its input. A run's text is never put into the command line.
    Example: `[sh, -c, 'notify-send -- "$DSHW_TITLE" "$DSHW_MESSAGE"']`
    """
