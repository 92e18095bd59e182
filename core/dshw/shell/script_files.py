"""Finds the text of a program that is given on the input or in a file."""

from typing import TYPE_CHECKING, NamedTuple

from dshw.shell import outputs
from dshw.shell.command import ShellCommand, printed_by, sources
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.words import join

if TYPE_CHECKING:
    from dshw.shell.script import Script


class ProgramText(NamedTuple):
    text: str | None
    path: str | None = None  # of the file that holds it

    def unwrapped(self, script: "Script") -> "ProgramText":
        """The file's text, if this is only the output of `cat FILE`, as in `sh < FILE` or `eval "$(cat FILE)"`."""
        origins = sources(self.text) if self.text == UNKNOWN else ()
        if len(origins) != 1 or origins[0].program not in ("cat", "get-content"):
            return self
        files = [arg for arg in origins[0].args if not arg.startswith("-")]
        found = script_file(script, origins[0].resolve(files[0])) if len(files) == 1 else self
        return found if found.text else self


def script_file(script: "Script", path: str) -> ProgramText:
    return ProgramText(script.file_text(path), path)


def program_text(script: "Script", command: ShellCommand, operands: list[str]) -> ProgramText:
    """Return the program in the file that the first operand names, or else on the input."""
    if not operands or operands[0] in ("-", "/dev/stdin"):
        return ProgramText(outputs.input_text(command))
    if operands[0] == outputs.PIPE and (feeders := sources(operands[0])):
        return ProgramText(printed_by(join(outputs.lines(feeders[0]), "\n"), feeders))
    if operands[0].startswith(("http://", "https://")):  # Deno and uv download it
        return ProgramText(printed_by(UNKNOWN, [ShellCommand("curl", operands[:1], command.cwd, command.shell)]))
    return script_file(script, command.resolve(operands[0]))
