"""Each input that has a limit, at any size, and the command that reads it."""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass

import zstandard
from PIL import Image

from dshw.base.limits import MIB
from dshw.settings.loading import config_path
from dshw_tui.demo.writer import Call
from tests.support.capabilities import skill
from tests.support.logs import plain, put, simple, writer

# Never asked: these runs end at `--dry-run`.
_JUDGE = ("--task", "Any.", "--base-url", "http://judge.invalid/v1", "--model", "none", "--dry-run")


@dataclass
class Run:
    said: str
    cpu_s: float


def capped(args, *, megabytes, cpu_s):
    """Runs the command. The system kills it at either cap."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MIB, megabytes * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))

    args, given = (args[:-1], args[-1]) if isinstance(args[-1], bytes) else ([*args, "--json"], b"")
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as output:
        stdin.write(given)
        stdin.seek(0)
        command = [sys.executable, "-m", "dshw_tui", *map(str, args)]
        process = subprocess.Popen(command, stdin=stdin, stdout=output, stderr=output, preexec_fn=cap)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        said = output.read(MIB).decode(errors="replace")
    assert process.returncode in (0, 1), f"killed with {process.returncode}"
    assert not re.search("^Traceback", said, re.MULTILINE), said[:2000]  # a log may quote one, but as JSON
    return Run(said, used.ru_utime + used.ru_stime)


def _with_output(size):
    """A log, and its lines. One holds an output of that size."""
    log = writer()
    log.turn("Go.")
    log.step("", Call("bash", {"command": "spew"}, "OUTPUT"))
    log.step("Done.")
    output = b"a line of output" * (size // 16)
    return log, [plain([record]).replace(b"OUTPUT", output) for record in log.records]


def log_frame(folder, size):
    log, lines = _with_output(size)
    put(folder, log, b"".join(map(zstandard.ZstdCompressor(1, write_content_size=False).compress, lines)))
    return "--home", folder, "trace", log.id


def log_line(folder, size):
    log, lines = _with_output(size)
    put(folder, log, b"".join(lines), "session.v4.jsonl")
    return "--home", folder, "trace", log.id


def _nested(levels):
    return "[" * levels + "]" * levels


def json_nesting(folder, levels):
    log = simple()
    nested = '{"type":"x","seq":99,"time":1,"ignorable":true,"data":{"a":' + _nested(levels - 2) + "}}\n"
    put(folder, log, plain(log.records) + nested.encode(), "session.v4.jsonl")
    return "--home", folder, "sessions"


def _configured(folder, text):
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text(text)
    return "--home", folder, "sessions"


def yaml_nesting(folder, levels):
    return _configured(folder, "judge: {models: [{extra: {a: " + _nested(levels - 5) + "}}]}")


def yaml_aliases(folder, nodes):
    hundred = ", ".join(["x"] * 99)
    return _configured(
        folder, f"judge: {{models: [{{extra: {{a: &a [{hundred}], b: [{'*a, ' * (nodes // 100 - 1)}]}}}}]}}"
    )


def config_file(folder, size):
    return _configured(folder, "theme: dark\n" + f"#{'.' * 62}\n" * (size // 64))


def skill_file(folder, size):
    skill(folder / "skills", "large", "Use it to sort the post.")
    with (folder / "skills/large/SKILL.md").open("a") as file:
        file.write("Then sort the next one, please.\n" * (size // 32))
    return "skill", "check", folder / "skills/large"


def _judged(folder, *options):
    for name in "ab":
        (folder / name).write_text(name)
    return "judge", "compare", folder / "a", folder / "b", *_JUDGE, *options


def criteria_file(folder, size):
    (folder / "criteria.md").write_text(
        "## Criteria\n\n### Right\n" + "It does all that the task asks.\n" * (size // 32)
    )
    return _judged(folder, "--criteria", folder / "criteria.md")


def shell_command(_folder, size):
    command = "cat > notes.txt <<END\n" + "A few more words for the notes.\n" * (size // 32) + "END"
    return "guard", "check", "--jsonl", json.dumps({"command": command}).encode()


def image_bytes(folder, size):
    Image.new("L", (1000, size // 1000 - 2)).save(folder / "a.bmp")
    return _judged(folder, "--image", folder / "a.bmp")


def image_pixels(folder, count):
    Image.new("1", (10_000, count // 10_000)).save(folder / "a.png")
    return _judged(folder, "--image", folder / "a.png")


# With the limit, and the words of the refusal.
LIMITS = {
    log_frame: (256 * MIB, "too_large"),
    log_line: (256 * MIB, "too_large"),
    json_nesting: (200, "too_deep"),
    yaml_nesting: (200, "too_deep"),
    yaml_aliases: (100_000, "too_large"),
    config_file: (4 * MIB, "too_large"),
    skill_file: (4 * MIB, "4 MiB"),
    criteria_file: (4 * MIB, "too_large"),
    shell_command: (MIB, "past-limit"),
    image_bytes: (20_000_000, "image_too_large"),
    image_pixels: (100_000_000, "image_too_large"),
}
