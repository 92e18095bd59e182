"""Picks the line of an error that says what went wrong, and reduces it to the shape that its repeats share."""

import re
from hashlib import blake2b

from dshw.base.text import one_line
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools

_READ = 4_000  # characters, at the start of an error or the end of a command's output
# The last line that matches the first of these is the one that tells most.
_TELLING = (
    re.compile(r"(?:Error|Exception)(?: \[\w+\])?: |(?i:\b(?:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?: )|^FAILED "),
    re.compile(r"^E {2,}\S"),  # pytest's failed assertion
    re.compile(
        r"(?i)not found|no such|denied|not permitted|refused|cannot |could not |unable to |not recognized"
        r"|错误|失败|无法|找不到|不存在|拒绝"
    ),
    re.compile(r"(?i)\b(?:errors?|fail(?:ed|ures?)?)\b"),
)
_VARYING = re.compile(
    r"""(?P<url>\b[a-z]{2,10}://[^\s"'`)]+)
    |(?P<text>(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*[`'])(?!\w)|“[^”]*”|‘[^’]*’)
    |(?P<path>(?<![\w.~@/\\-])(?![\d/]+(?![\w./-]))(?:
        (?:[A-Za-z]:)?[\w.~@-]*[/\\][^\s"'`:,;()\[\]，。：]+(?:::[\w.:\[\]-]*[\w\]])?
        |[\w-]+(?:\.[\w-]+)*\.[a-z]{1,4}(?:::[\w.:\[\]-]*[\w\]]|(?![\w(]|\.\w))))
    |(?P<id>(?a:(?<![\w-])(?=[\w-]{8})(?=[\w-]*\d[a-zA-Z-]+\d|[\w-]*[a-zA-Z]\d+[a-zA-Z]|0x)[\w-]+))
    |(?P<n>(?<![A-Za-z\d])(?<!HTTP[ ])\d+(?:[.,]\d+)*)""",
    re.VERBOSE,
)
_STATUS = re.compile(r"\A(?:\d{3} |exit code -?\d+\Z)")  # numbers that name the error, and so belong to its shape


def error_line(event: ev.Event, tool: str | None) -> str:
    """Return one line that says why a call of `tool`, a job or a request failed."""
    match event:
        case ev.ToolResult(is_error=True):
            lines = _lines(event.text[:_READ])
            said = " ".join(lines[:2]) if lines and lines[0].endswith(":") else "".join(lines[:1])
            return one_line(said or event.error_code or "?")
        case ev.ToolResult():
            ended, job = tools.exit_of(tool or "", event), tools.job_state(event)
            if ended and ended.reason:
                return ended.reason
            code = ended.code if ended else job.exit_code if job else None
            return _telling_line(tools.without_markers(event.text[-_READ:])) or _exit(code)
        case ev.JobEnded():
            return _job_line(tools.JobState(event.status, event.detail))
        case ev.Message() if notice := tools.job_notice(ev.text_of(event.blocks)):
            return _job_line(notice[1])
        case ev.FailedAttempt(failure=ev.Failure() as failure) | ev.TurnEnd(failure=ev.Failure() as failure):
            code_words = " ".join(str(part) for part in (failure.status, failure.code) if part)
            return one_line(": ".join(filter(None, (code_words, failure.message)))) or "?"
    return "?"


def shape_of(line: str) -> str:
    """Replace what varies between repeats with `<url>`, `<text>`, `<path>`, `<id>` or `<n>`."""
    kept = status[0] if (status := _STATUS.match(line)) else ""
    return kept + " ".join(_VARYING.sub(lambda found: f"<{found.lastgroup}>", line[len(kept) :]).split())


def shape_id(line: str) -> str:
    return blake2b(shape_of(line).encode(errors="replace"), digest_size=5).hexdigest()


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line]


def _telling_line(output: str) -> str:
    lines = [one_line(line) for line in reversed(_lines(output))]
    telling = (line for pattern in _TELLING for line in lines if pattern.search(line))
    worded = (line for line in lines if any(map(str.isalpha, line)))
    return (next(telling, "") or next(worded, "")).strip("=-_ ")


def _job_line(state: tools.JobState) -> str:
    return _exit(state.exit_code) if state.exit_code else one_line(state.detail) or state.status


def _exit(code: int | None) -> str:
    return f"exit code {code}" if code else "?"
