"""Damages a healthy log at random, in several ways at once, and says what a repaired copy must be like."""

import json

from dshw.sessions.dsh.writer import frame
from tests.support import mutations

DELIVERY = "session-log-deepseek/delivery-accepted"
_EDITS = (mutations.event_field,) * 4 + (mutations.blank_event, mutations.swap_events, mutations.repeat_event)


def damaged(records, id, random):
    mutant = mutations.renamed(records, id)
    done = []
    for _ in range(random.choice((0, 1, 1, 3))):
        try:
            done.append(random.choice(_EDITS)(mutant, random))
        except (KeyError, TypeError, IndexError):  # an earlier edit spoilt what this one goes by
            continue
    frames, rest = [frame(mutant.records[:1])], mutant.records[1:]
    while rest:
        size = random.randint(1, 4)
        frames.append(frame(rest[:size]))
        rest = rest[size:]
    for _ in range(random.choice((1, 1, 2, 4))):
        harm, at = random.choice(_HARMS), random.randrange(len(frames))
        frames[at : at + 1] = harm(frames, at, random)
        done.append(f"{harm.__name__} {at}")
    mutant.data, mutant.change = b"".join(frames), "; ".join(done)
    return mutant


def lose(frames, at, random):
    return [b""]


def tear(frames, at, random):
    return [frames[at][: random.randrange(len(frames[at]) + 1)]]


def flip(frames, at, random):
    data = bytearray(frames[at] or b"\0")
    data[random.randrange(len(data))] ^= 1 << random.randrange(8)
    return [bytes(data)]


def zero(frames, at, random):
    return [bytes(len(frames[at]))]


def step_back(frames, at, random):
    return [frames[at], *frames[max(1, at - random.randint(0, 5)) : at + 1]]


_HARMS = (lose, lose, tear, flip, zero, step_back)


def context_of(records):
    """The messages that the model would be sent."""
    context = []
    for record in records:
        if (op := record.get("surfaceOp")) == "append":
            context.append(record)
        elif op:
            seqs = [each["seq"] for each in context]
            first, last = (seqs.index(op.get(f"{end}Seq", op.get(end))) for end in ("start", "end"))
            context[first : last + 1] = [record]
    return [each["data"].get("message", each["data"]) for each in context]


def said(records):
    """The texts in the model's context but for the system prompt, in any format."""

    def texts(content):
        for block in content:
            yield from [block["text"]] if block["type"] == "text" else texts(block.get("content", ()))

    return [text for each in context_of(records) if each["role"] != "system" for text in texts(each["content"])]


def assert_a_provider_would_take(records):
    """Each call is followed at once by its result, and there is no other result."""
    due = set()
    for message in context_of(records):
        if message["role"] == "tool":
            due.remove(message["toolCallId"])
        else:
            assert not due
            due = {block["id"] for block in message["content"] if block["type"] == "tool-call"}
    assert not due
    json.dumps(records, ensure_ascii=False).encode()


def successes(records):
    """The text of each result that reports no error."""
    messages = (each["data"]["message"] for each in records if each["type"] == "tool/result")
    return [json.dumps(each["content"]) for each in messages if not each.get("isError")]
