"""Reads and redacts the log of a server that dshw launched."""

import os
import re
from contextlib import suppress
from pathlib import Path

from dshw.base.code_pages import decode_output
from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.redaction import MASK, Redactor

_WINDOW_BYTES = 128 * 1024
# The start-up log prints every setting as a Python literal, passwords included. The last may be half written.
_PRINTED_SECRET = r"""(password|hordekey)=(['"])((?:(?!\2)[^\\\n]|\\.)+)(?:\2|\\?\Z)"""
# A prompt takes one line. An answer takes any number, and nothing marks its end.
_PROMPT_OR_ANSWER = re.compile(r"(?ms)^(Input: )[^\n]*|^(Output: ).*?(?=\nInput: |\nTraceback |\Z)")
_CAUSES = (
    (
        r"Cannot find (?:text model|mmproj|[\w ]+) file: (?P<path>.*)",
        problem("model_not_found", "KoboldCpp cannot find {path}. Correct the path."),
    ),
    (r"config file invalid or not found|JSONDecodeError", problem("bad_kcpps", "KoboldCpp cannot read its settings.")),
    (r"corrupted or incomplete", problem("bad_model", "The model file is damaged or incomplete. Download it again.")),
    (r"Unknown Model, cannot load", problem("bad_model", "The model file is not a model that KoboldCpp can load.")),
    (r"you need to specify a model", problem("no_model", "KoboldCpp was given no model. Set kobold.model_path.")),
    (
        r"(?i)out of memory|failed to allocate",
        problem("out_of_memory", "The model does not fit in memory. Lower gpulayers or contextsize."),
    ),
    (
        r"invalid argument: --config",
        problem("bad_exe", "This program is not KoboldCpp. If it is llama-server, give its file that name."),
    ),
    (
        r'(?:error: invalid argument: |error while handling argument ")(?P<argument>[^\s"]+)',
        problem("bad_config", "llama-server refuses {argument}. Check kobold.args."),
    ),
    (
        r"failed to load (?:multimodal )?model, '(?P<path>.*)'",
        problem("bad_model", "llama-server cannot load {path}. It is damaged, or of a kind that it does not know."),
    ),
)


def port_in_use(port: int) -> Problem:
    return problem("port_in_use", "Another program has port {port}. Choose another in kobold.base_url.", port=port)


class Log:
    def __init__(self, path: Path, redactor: Redactor) -> None:
        self.path, self._redactor = path, redactor
        self._blanked_to = 0

    @property
    def written_at(self) -> float:
        with suppress(OSError):
            return self.path.stat().st_mtime
        return 0

    def tail(self, most: int = 300) -> list[str]:
        """Return the last lines, redacted. Of a progress line, only its latest state is kept."""
        return self._lines(self._read(from_end=True))[-most:]

    def blank_passwords(self) -> None:
        """Overwrite the passwords in the lines that a running server has added. No byte moves, so it can write on."""
        with suppress(OSError), self.path.open("r+b") as file:
            file.seek(self._blanked_to)
            while (line := file.readline()).endswith(b"\n"):
                for found in re.finditer(_PRINTED_SECRET.encode(), line):
                    file.seek(self._blanked_to + found.start(3))
                    file.write(b"*" * len(found[3]))
                self._blanked_to = file.seek(self._blanked_to + len(line))

    def redact(self) -> None:
        """Rewrite the log of a server that has ended. Its end is kept, without prompts, answers and secrets."""
        if self.path.exists():
            lines = self._lines(_PROMPT_OR_ANSWER.sub(rf"\1\2{MASK}", self._read(from_end=True)))
            self.path.write_text("".join(f"{line}\n" for line in lines), "utf-8")

    def warnings(self) -> list[Problem]:
        if "Alpaca will be used" not in self._read(from_end=False):
            return []
        advice = 'KoboldCpp does not know this model\'s chat format, so answers may be poor. Set "jinja" in the .kcpps.'
        return [problem("unknown_template", advice)]

    def why_it_did_not_start(self, exit_code: int | None, port: int) -> Problem:
        text = "\n".join(self.tail())
        # The ready line comes before the bind, whose failure may never reach the log and leaves the status at 0.
        if re.search("(cannot|couldn't) bind", text) or (not exit_code and "Please connect to custom endpoint" in text):
            return port_in_use(port)
        for pattern, cause in _CAUSES:
            if found := re.search(pattern, text):
                return problem(cause.code, cause.template, **found.groupdict())
        ending = "The server ended while loading (status {status}): {last} The log is {log}"
        return problem("start_failed", ending, last=one_line(text.rpartition("\n")[2]), **self._facts(exit_code))

    def why_it_died(self, exit_code: int | None) -> Problem:
        ending = "The server ended unexpectedly (status {status}). The log is {log}"
        return problem("server_died", ending, **self._facts(exit_code))

    def _facts(self, exit_code: int | None) -> dict[str, str]:
        return {"status": "?" if exit_code is None else str(exit_code), "log": str(self.path)}

    def _lines(self, text: str) -> list[str]:
        masked = self._redactor.text(re.sub(_PRINTED_SECRET, rf"\1={MASK}", text))
        return [shown for line in masked.split("\n") if (shown := line.rstrip().rpartition("\r")[2])]

    def _read(self, from_end: bool) -> str:
        try:
            with self.path.open("rb") as file:
                if from_end and (skipped := file.seek(0, os.SEEK_END) - _WINDOW_BYTES) > 0:
                    file.seek(skipped)
                    # Half a line could begin inside a password.
                    return re.split("[\r\n]|$", decode_output(file.read()), maxsplit=1)[1]
                file.seek(0)
                return decode_output(file.read(_WINDOW_BYTES))
        except OSError:
            return ""
