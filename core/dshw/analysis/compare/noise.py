"""Masks what differs between two runs that did the same: dates, clock times, durations, memory addresses and UUIDs.

A doubtful number is left as it is. A difference that is hidden misleads more than one that is shown needlessly.
"""

import re

_DATE = r"\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d"
_LOCAL_DATE = r"(?:\d\d?月\ +\d\d?日?|\d\d?/\d\d?/\d{4},?|\d{4}/\d\d/\d\d)"  # as `ls` and `dir` write it
_MINUTES = r"(?:[01]?\d|2[0-3]):[0-5]\d"
_SECONDS = r":[0-5]\d(?:[.,]\d+)?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"

# Ports, `line:column` and MAC addresses look like clocks too. So `12:34` is a clock only beside a date, a time zone or
# AM or PM, or with a leading zero, and no clock touches a name or a further number.
_NOISE = re.compile(
    rf"""
    (?=[0-9])(?:
        (?<!\d) {_DATE} (?: [T\ _] {_MINUTES} (?:{_SECONDS})? )? (?!\d)
      | (?<![\w.:]) (?:
            \d{{4}} : {_MINUTES} {_SECONDS} (?=\ [+-]\d{{4}})  # as a web server logs it
          | (?:
                {_MINUTES} {_SECONDS}
              | {_MINUTES} (?= \ ?(?:[AaPp][Mm]|UTC|GMT)\b )
              | 0\d:[0-5]\d (?:[.,]\d+)?
              | (?<={_MONTH}\ ) \d\d?\ {_MINUTES} (?:{_SECONDS})?
              | (?<={_MONTH}\ \ ) \d\ {_MINUTES} (?:{_SECONDS})?
              | {_LOCAL_DATE}\ +{_MINUTES} (?:{_SECONDS})?
            ) (?!:?\d|:\w\w:)
        )
      | (?<![A-Za-z0-9.]) (?:
            (?:\d{{1,4}}[hm]\ ?){{0,2}} \d{{1,10}} (?:\.\d+)?\ ?(?:ms|s|seconds)\b
          | 0x[0-9a-f]{{6,}}
        )
    )
    """,
    re.VERBOSE | re.ASCII,
)
# All noise holds this, and most lines do not. With every digit turned into 0 it starts with a literal, which is quick.
# It matches up to the end of the line.
_NOISE_HINT = re.compile(rb"0(?:[-:]0| ?m?s|x[0a-f]{6}).*")
_DIGITS_AS_0 = bytes.maketrans(b"123456789", b"000000000")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UUID_HINT = re.compile(r"-[0-9a-f]{4}-[0-9a-f]{4}-")  # ten times as quick to look for
_SPILL_FILE = re.compile(r"(?<![^\s\"'(])[^\s\"'(]*dsh-spill-[^\s\"')]*")  # where the harness keeps a long output


def without_noise(text: str) -> str:
    text = _SPILL_FILE.sub("#", text) if "dsh-spill-" in text else text
    text = _UUID.sub("#", text) if _UUID_HINT.search(text) else text
    zeroed = text.encode("ascii", "replace").translate(_DIGITS_AS_0)  # a byte for each character
    pieces: list[str] = []
    done = 0
    while hint := _NOISE_HINT.search(zeroed, done):
        start = text.rfind("\n", 0, hint.start()) + 1
        pieces += text[done:start], _NOISE.sub("#", text[start : hint.end()])
        done = hint.end()
    return "".join(pieces) + text[done:]
