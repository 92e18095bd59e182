"""Changes one thing in a healthy log, at random. Some changes are harmless and some are not."""

import copy
import json
from dataclasses import dataclass

import zstandard

from dshw.sessions.dsh.layout import folder_for
from dshw.sessions.dsh.writer import LOG_NAME, frame

ODD_VALUES = (None, "", "other", 0, 1, -1, 1.5, True, False, [], {}, [0], "plugin", "tool-result", "user", "\ud83d")


@dataclass
class Mutant:
    id: str
    folder: str
    records: list
    change: str = "none"
    data: bytes | None = None

    def save(self, home):
        path = home / "sessions" / self.folder / LOG_NAME
        path.parent.mkdir(parents=True)
        path.write_bytes(frame(self.records[:1]) + frame(self.records[1:]) if self.data is None else self.data)
        return path


def records_of(path):
    with path.open("rb") as file:
        text = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).read()
    return [json.loads(line) for line in text.split(b"\n") if line]


def renamed(records, id):
    records = copy.deepcopy(records)
    records[0]["id"] = id
    return Mutant(id, folder_for(records[0].get("cwd"), id), records)


def mutated(records, id, random):
    mutant = renamed(records, id)
    (change,) = random.choices(list(CHANGES), list(CHANGES.values()))
    mutant.change = f"{change.__name__}: {change(mutant, random)}"
    return mutant


def some_event(mutant, random):
    """Every type is equally likely, so that the rare ones are tried too."""
    kind = random.choice(sorted({record["type"] for record in mutant.records[1:]}))
    return random.choice([record for record in mutant.records[1:] if record["type"] == kind])


def spoil(holder, random):
    """Walk down to some field, then remove it, alter it or give it a neighbour."""
    path = []
    while True:
        keys = list(holder) if isinstance(holder, dict) else list(range(len(holder)))
        key = "data" if "data" in keys and random.random() < 0.75 else random.choice(keys)
        path.append(key)
        if not (holder[key] and isinstance(holder[key], dict | list) and random.random() < 0.85):
            break
        holder = holder[key]
    how = random.choice(("remove", "remove", "replace", "replace", "nudge", "nudge", "add"))
    if how == "remove":
        del holder[key]
    elif how == "add" and isinstance(holder, dict):
        holder["extra"] = 1
    elif how == "nudge" and type(holder[key]) in (int, str):
        holder[key] += "x" if isinstance(holder[key], str) else random.choice((-1, 1))
    else:
        holder[key] = how = random.choice(ODD_VALUES)
    return f"{path} {how!r}"


def event_field(mutant, random):
    event = some_event(mutant, random)
    return f"{event['type']} {event['seq']} {spoil(event, random)}"


def header_field(mutant, random):
    return spoil(mutant.records[0], random)


def blank_event(mutant, random):
    event = some_event(mutant, random)
    mutant.records[event["seq"] + 1] = {"type": "plugin:blank", "data": {}, "ignorable": True} | _stamp(event)
    return f"{event['type']} {event['seq']}"


def drop_event(mutant, random):
    mutant.records.remove(event := some_event(mutant, random))
    return f"{event['type']} {event['seq']}"


def repeat_event(mutant, random):
    """The copy takes the place of the next event, or comes last."""
    event = some_event(mutant, random)
    seq = random.choice((event["seq"] + 1, len(mutant.records) - 1))
    mutant.records[seq + 1 : seq + 2] = [event | {"seq": seq}]
    return f"{event['type']} {event['seq']} at {seq}"


def swap_events(mutant, random):
    records, at = mutant.records, random.randrange(1, len(mutant.records) - 1)
    first, second = records[at : at + 2]
    records[at : at + 2] = second | _stamp(first), first | _stamp(second)
    return f"{first['type']} {first['seq']} and {second['type']}"


def cut_short(mutant, random):
    del mutant.records[random.randrange(1, len(mutant.records)) :]
    return f"after {mutant.records[-1]['type']}"


def reframe(mutant, random):
    header, rest = frame(mutant.records[:1]), mutant.records[1:]
    text = "".join(json.dumps(record) + "\n" for record in rest).encode()
    cut = random.randrange(1, len(text))
    flipped = bytearray(header + frame(rest))
    flipped[random.randrange(len(flipped))] ^= 0x10
    ways = {
        "one frame": frame(mutant.records),
        "header with an event": frame(mutant.records[:2]) + frame(rest[1:]),
        "no header": frame(rest),
        "header twice": header + header + frame(rest),
        "line across frames": header + zstandard.compress(text[:cut]) + zstandard.compress(text[cut:]),
        "ends mid line": header + zstandard.compress(text[:cut]),
        "no final newline": header + zstandard.compress(text[:-1]),
        "blank line": header + zstandard.compress(text.replace(b"\n", b"\n\n", 1)),
        "crlf": header + zstandard.compress(text.replace(b"\n", b"\r\n")),
        "torn": (header + frame(rest[:-1]) + frame(rest[-1:]))[: -random.randrange(1, 20)],
        "zeros": header + frame(rest) + bytes(64),
        "skippable frame": header + b"\x50\x2a\x4d\x18" + bytes(4) + frame(rest),
        "flipped bit": bytes(flipped),
    }
    way = random.choice(list(ways))
    mutant.data = ways[way]
    return way


def move(mutant, random):
    mutant.folder = f"--elsewhere--/{mutant.id}"
    return mutant.folder


def _stamp(event):
    return {"seq": event["seq"], "time": event["time"]}


CHANGES = {
    event_field: 55,
    header_field: 6,
    blank_event: 9,
    drop_event: 2,
    repeat_event: 7,
    swap_events: 7,
    cut_short: 3,
    reframe: 10,
    move: 1,
}
