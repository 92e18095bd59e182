"""What a probe is, and what probes share."""

import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from dshw.base import jsontext
from dshw.base.errors import DshwError, Problem, problem, reason
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES
from dshw.capabilities.entry import Entry

Finding = Entry | Problem

LONGEST_DESCRIPTION = 1024
_PATIENCE_S = 10
_TRIGGERS = re.compile(r"(?i)(?:(?:触发词?|关键词|\btriggers?)\s*[:：]|当用户(?:提到|说到?))([^。\n]{1,200})")
_BETWEEN_TRIGGERS = re.compile(r"""[,，、;；"“”「」『』()（）\[\]【】]|\.(?:\s|$)""")
_MOST_TRIGGERS = 30
# As a label, and not as the subject: a skill may well find deprecated APIs.
_DEPRECATED = re.compile(
    r"^\W*(?:deprecated|archived|obsolete)\s*(?:[-–—:：.,;!\])]|$)|^\W*(?-i:DEPRECATED)|[\[(](?:deprecated|archived)\b"
    r"|^this \w+ is deprecated|[.;] deprecated[.:;,]"
    r"|(?:^|\W|技能|脚本|工具)(?:已归档|已弃用|已废弃|请?勿用|不要使用)(?:\W|$)",
    re.I,
)


class Source(NamedTuple):
    """It is read again only when its stamp, which is cheap to take, has changed."""

    key: str
    stamp: str
    read: Callable[[], Iterable[Finding]]


class Probe(NamedTuple):
    name: str
    sources: Callable[[], Iterable[Source]]
    scope: str = ""  # what it finds is compared only with what was found in the same scope, such as a project


def stamp(*paths: str | Path) -> str:
    return " ".join(map(_stamp, paths))


def _stamp(path: str | Path) -> str:
    try:
        stat = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return "-"
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def digest(value: object) -> int:
    """Too short to give away a secret in `value`."""
    return zlib.crc32(ascii(value).encode())


def read_json(path: Path, limit: int = CONFIG_BYTES) -> dict[str, Any]:
    try:
        content = jsontext.loads(read_text(path, limit))
    except ValueError as error:
        line = getattr(error, "lineno", 1)
        raise DshwError("bad_json", "{path}, line {line}: not valid JSON.", path=str(path), line=line) from error
    if not isinstance(content, dict):
        raise DshwError("bad_json", "{path} does not hold a JSON object.", path=str(path))
    return content


def mapping(value: object, *keys: str) -> dict[str, Any]:
    """What lies under `keys` in another program's file, whose shape is not ours to rely on."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def records(value: object) -> list[dict[str, Any]]:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [item for item in items if isinstance(item, dict)]


def text(record: dict[str, Any], *keys: str) -> str:
    """The first of `keys` that holds text."""
    return next((" ".join(value.split()) for key in keys if isinstance(value := record.get(key), str) and value), "")


def strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def triggers_in(description: str, *given: str) -> tuple[str, ...]:
    listed = [piece.strip() for found in _TRIGGERS.findall(description) for piece in _BETWEEN_TRIGGERS.split(found)]
    return tuple(dict.fromkeys(piece for piece in (*given, *listed) if 2 <= len(piece) <= 30))[:_MOST_TRIGGERS]


def deprecation(description: str) -> list[Problem]:
    return [problem("deprecated", "It is deprecated.")] if _DEPRECATED.search(description[:80]) else []


def output_of(program: str, *arguments: str) -> str:
    """What a program prints; nothing, if it is not installed or fails."""
    if not (path := shutil.which(program)):
        return ""
    try:
        done = subprocess.run(
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_S,
            check=False,
            cwd=Path(path).anchor or None,  # away from a workspace, whose files can tell a launcher what to run
        )
    except subprocess.TimeoutExpired as error:
        raise DshwError("slow_probe", "{name} did not answer within {s} s.", name=program, s=_PATIENCE_S) from error
    except OSError as error:
        raise DshwError("failed_probe", "{name} cannot be run: {why}", name=program, why=reason(error)) from error
    return "" if done.returncode else (done.stdout or done.stderr).decode("utf-8-sig", "replace")
