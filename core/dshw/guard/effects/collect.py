"""Every effect of a script, with the command that has it."""

import re
from collections.abc import Iterator

from dshw.guard.effects import access, control, databases, disks, files, git, network, safeguards
from dshw.guard.effects.effect import Effect
from dshw.shell.command import ShellCommand
from dshw.shell.script import Script

_DESTRUCTIVE_VERB = re.compile(
    r"""(?:^|[;&|({`]|\b(?:sudo|xargs|then|do|else|exec)\s)[ \t]*+
    (?:rm|ri|rd|rmdir|del|erase|remove-item|shred|dd|mkfs[.\w]*|format(?:-volume)?|clear-disk|wipefs|dropdb
      |ch(?:mod|own)\s+-R|git\s+(?:reset|clean|restore|push\s+(?:-f|--force)))\s
    | \s-delete\b""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


def is_rehearsal(command: ShellCommand) -> bool:
    """Whether the command would only say what it does."""
    for arg in map(str.lower, command.args):
        if arg == "--":
            break
        if arg.startswith(("--dry-run", "--dryrun", "--dry_run", "-whatif")) and not arg.endswith(("none", "false")):
            return True
        if arg in ("--help", "-help", "/?"):
            return True
    return False


def effects_of(command: ShellCommand, script: Script) -> Iterator[Effect]:
    family = re.split(r"[._]", command.program)[0] if command.program.startswith(("mkfs", "newfs")) else command.program
    for readers in (files.READERS, access.READERS, disks.READERS, databases.READERS, git.READERS):
        if reader := readers.get(family):
            for effect in reader(command):
                yield effect
                yield from control.following_from(effect)
                yield from safeguards.following_from(effect)
    yield from control.effects_of(command)
    yield from safeguards.effects_of(command, script)
    if command.program in network.SENDERS:
        yield from network.sent_secrets(command, script)
    if command.code and network.runs_a_download(command, script):
        yield Effect("run-download")


def effects_of_the_whole(script: Script) -> Iterator[Effect]:
    if script.forks_for_ever:
        yield Effect("fork-bomb")
    if any(map(_DESTRUCTIVE_VERB.search, script.unparsed)):
        yield Effect("unparsed")
