import json
import random
import zipfile
from copy import deepcopy
from hashlib import sha256
from io import BytesIO
from itertools import pairwise

import pytest

import dshw
from dshw.analysis.export.bundle import gather_bundle
from dshw.analysis.export.shareable import with_masks
from dshw.base.errors import DshwError
from dshw.home import FullHome
from dshw.redaction import MASK, Redactor
from dshw.sessions.dsh import archive
from dshw.sessions.records import span_record
from dshw_tui.demo.writer import Call
from dshw_tui.export.text.formats import render
from tests.support import format_zero, planted
from tests.support.cli import dshw as run
from tests.support.cli import dshw_json
from tests.support.logs import HOSTILE, codes, plain, put, simple, writer

KEY = "sk-Zq8x3Lm9Vt2Kd7Rw5Yp1Nc6Hb4Gf0JsA"


def bundled(home, session, redactor=None, **options):
    return gather_bundle(FullHome(home), session, redactor or Redactor(), **options)


def saved(bundle, folder):
    (path := folder / f"{len(list(folder.iterdir()))}.dshw.zip").write_bytes(bundle.packed())
    return path


def logs_in(bundle):
    with zipfile.ZipFile(BytesIO(bundle.packed())) as packed:
        texts = [packed.read(name) for name in packed.namelist() if name.endswith(".jsonl")]
    return [[json.loads(line) for line in text.splitlines() if line.startswith(b"{")] for text in texts]


def strings_in(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
    elif isinstance(value, str):
        yield value


def deltas_in(records):
    for data in (record.get("data", {}) for record in records):
        for part in data.get("stream", [data]):
            chunk = part.get("chunk", {})
            yield from part.get("texts", part.get("args", [chunk.get("text", "") + chunk.get("argumentsDelta", "")]))


def everything_in(bundle):
    """Its texts, and its deltas joined as a reader could join them."""
    logs = logs_in(bundle)
    return "\n".join([*strings_in(logs), *("".join(deltas_in(log)) for log in logs)])


def test_no_planted_secret_is_in_a_bundle_and_it_still_loads(home, tmp_path):
    session, secrets = planted.with_secrets(home)
    assert secrets.leaked_in(everything_in(gather_bundle(FullHome(home), session, None))) == secrets
    bundle = bundled(home, session)
    assert (secrets.leaked_in(everything_in(bundle)), bundle.secrets_removed) == ([], len(secrets))
    opened = dshw.Home(saved(bundle, tmp_path)).sessions()
    assert [codes(each) for each in opened] == [codes(each) for each in dshw.Home(home).sessions()]
    for record in (each for each in logs_in(bundle)[0] if each["type"] == "assistant/message"):
        blocks = record["data"]["message"]["content"]
        assert "".join(deltas_in([record])) == "".join(each.get("text") or each["arguments"] for each in blocks)
        assert all(isinstance(json.loads(each["arguments"]), dict) for each in blocks if each["type"] == "tool-call")


def test_a_secret_that_only_an_elder_or_a_later_turn_names_is_removed(home):
    heirs, secrets = planted.handed_down(home)
    assert [secrets.leaked_in(everything_in(bundled(home, heir))) for heir in heirs] == [[], []]
    log = writer("later")
    log.turn(f"Try {planted.NAMELESS}")
    log.step("Tried.")
    log.turn("Where is it from?")
    log.step("", Call("bash", {"command": "cat /run/secrets/db"}, planted.NAMELESS))
    log.save(home)
    assert f"Try {MASK}" in everything_in(bundled(home, log.id, turns=1))


def old_log(name, pieces, ended):
    """Format 0, in which a stream is many lines, and other events come between them."""
    records = deepcopy(format_zero.RECORDS[:5])
    records[0]["id"], place = name, {"turn": 1, "step": 1}
    for number, piece in enumerate(pieces):
        run = {"type": "text-chunks", "seq0": 0, "time0": 1, "data": place | {"index": 0, "dt": [], "texts": [piece]}}
        delta = {"type": "text-delta", "index": 0, "text": piece}
        records += [run if number % 2 else {"type": "assistant/chunk", "data": place | {"chunk": delta}}]
        records += [{"type": "session/title", "data": {"title": "A title"}}]
    if ended:
        end = {"type": "block-end", "index": 0, "block": {"type": "text", "text": "".join(pieces)}}
        records += [{"type": "assistant/chunk", "data": place | {"chunk": end}}]
    return records


def test_a_secret_is_removed_from_deltas_wherever_they_split_it_or_stop(home):
    chance, text = random.Random(1), f"Use {KEY} now"
    for number in range(12):
        ended = number % 2 == 0
        whole = text if ended else text[: chance.randrange(18, 36)]
        cuts = [0, *sorted(chance.sample(range(1, len(whole)), 8)), len(whole)]
        records = old_log(f"old{number}", [whole[start:end] for start, end in pairwise(cuts)], ended)
        path = put(home, writer(f"old{number}"), plain(records), "session.jsonl")
        assert "".join(deltas_in(logs_in(bundled(home, path))[0])) == f"Use {MASK}" + " now" * ended


def test_deltas_around_a_damaged_line_are_left_out(home):
    records = old_log("holed", ["Use sk-", KEY[3:6], KEY[6:]], ended=False)
    path = put(
        home, writer(), plain(records[:5]) + plain(records[5:6])[:-9] + b"\n" + plain(records[6:]), "session.jsonl"
    )
    assert KEY[6:] not in everything_in(bundled(home, path))


def test_a_file_that_was_read_is_masked_in_its_lines_too(home):
    rows = ["user,password", "ann,swordfish"]
    meta = {"lines": [{"number": number, "text": text} for number, text in enumerate(rows, 1)]}
    log = writer()
    log.turn("Read")
    log.step("", Call("read", {"file_path": "users.csv"}, "\n".join(rows), meta=meta))
    log.save(home)
    assert everything_in(bundled(home, log.id)).count(f"ann,{MASK}") == 2


def test_masks_and_patterns_leave_the_logs_structure_alone(home, tmp_path):
    (log := simple()).save(home)
    log.turn("A user asks about text 123456")
    log.step("Noted.")
    log.save(home)
    bundle = with_masks(bundled(home, log.id, Redactor([r"\d{6}"])), ["user", "text"])
    (opened,) = dshw.Home(saved(bundle, tmp_path)).sessions()
    assert (opened.id, opened.turns, opened.problems, bundle.secrets_removed) == (log.id, 2, (), 3)
    assert f"A {MASK} asks about {MASK} {MASK}" in everything_in(bundle)


def test_random_strings_are_listed_but_no_ids(home):
    bundle = bundled(home, planted.with_leftovers(home))
    assert [each.text for each in bundle.left_in] == [planted.NAMELESS, planted.COMMIT]
    assert planted.NAMELESS[:12] not in everything_in(with_masks(bundle, [planted.NAMELESS]))


def test_a_log_without_secrets_is_kept_exactly_and_packed_alike_each_time(home):
    log = writer()
    log.turn(HOSTILE)
    log.step(HOSTILE, Call("write", {"content": HOSTILE}, HOSTILE))
    log.save(home)
    assert logs_in(bundled(home, log.id)) == [log.records]
    assert bundled(home, log.id).packed() == bundled(home, log.id).packed()


def family(home):
    """Three turns. Each of the first two starts a subagent, and the first subagent works again in the third."""
    log, children = writer("family"), []
    for number in (1, 2):
        log.turn(f"Turn {number}", after_ms=60_000)
        log.begin_step()
        log.answer("", call := Call("subagent", {"description": f"Child {number}", "prompt": "Go"}))
        children.append(child := log.subagent(f"Child {number}"))
        child.turn(f"Task {number}")
        child.step("Done.")
        call.output = f"started subagent {child.id}"
        log.finish_step(call)
        log.step("Started.")
    log.turn("Turn 3", after_ms=60_000)
    log.step("Asked again.")
    children[0].turn("Task 3", after_ms=log.time_ms - children[0].time_ms)
    children[0].step("Done.")
    for each in (log, *children):
        each.save(home)
    return log


@pytest.mark.parametrize(("turns", "kept"), [(1, [1, 1]), (2, [2, 1, 1]), (3, [3, 2, 1]), (9, [3, 2, 1])])
def test_the_first_turns_come_with_what_their_subagents_had_begun(home, turns, kept):
    bundle = bundled(home, family(home).id, turns=turns)
    logs = logs_in(bundle)
    assert [sum(record["type"] == "turn/start" for record in log) for log in logs] == kept
    assert ({log[-1]["type"] for log in logs}, bundle.partial) == ({"turn/end"}, False)


def test_a_forks_first_turn_is_its_own_first(home):
    fork = simple().fork("fork", 1000)
    for prompt in ("Own first", "Own second"):
        fork.turn(prompt)
        fork.step("Done.")
    fork.save(home)
    text = everything_in(bundled(home, fork.id, turns=1))
    assert [prompt in text for prompt in ("Prompt of test", "Own first", "Own second")] == [True, True, False]


@pytest.mark.parametrize("code", ["bad_line", "torn_tail"])
def test_damage_is_left_out_but_stays_damage(home, tmp_path, code):
    log, broken = simple(), f'{{"type":"text-chunks","texts":["sk-","{KEY[3:]}'.encode()
    data = plain(log.records) + broken + (b"\n" if code == "bad_line" else b"")
    path = saved(bundled(home, put(home, log, data, "session.v4.jsonl")), tmp_path)
    assert code in codes(dshw.Home(path).sessions()[0])
    assert KEY[3:].encode() not in zipfile.ZipFile(path).read("session.v4.jsonl")


def test_images_are_kept_only_when_asked_for(home, tmp_path):
    digest, log = sha256(b"picture").hexdigest(), simple()
    place = f"attachments/v1/objects/{digest[:2]}/{digest}"
    (home / place).parent.mkdir(parents=True)
    (home / place).write_bytes(b"picture")
    prompt = next(record for record in log.records if record["type"] == "user/message")
    prompt["data"]["content"].append({"type": "image", "attachment": {"attachmentId": f"sha256:{digest}"}})
    log.save(home)
    without, within = (bundled(home, log.id, with_images=asked) for asked in (False, True))
    assert (without.images_left_out, within.images_left_out) == (1, 0)
    assert not (archive.unpack(saved(without, tmp_path)) / place).exists()
    assert (archive.unpack(saved(within, tmp_path)) / place).read_bytes() == b"picture"


def test_nothing_but_logs_and_images_comes_out_of_a_bundle(home, tmp_path):
    path = saved(bundled(home, family(home).id, turns=1), tmp_path)
    extras = ("cordis.patch.yml", "profiles/web/package.json", "config.yaml", "sessions/subagents/a/session.jsonl")
    with zipfile.ZipFile(path, "a") as packed:
        for name in (*extras, "attachments/v1/objects/ab/plugin.mjs"):
            packed.writestr(name, "{}")
    folder = archive.unpack(path)
    files = sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.is_file())
    assert files == ["session.v4.jsonl", "subagents/1/session.v4.jsonl"]


def test_a_bundle_that_could_not_be_opened_is_not_written(home, monkeypatch):
    (log := simple()).save(home)
    monkeypatch.setattr(archive, "ZIP_BYTES", 1000)
    with pytest.raises(DshwError, match="too large for a bundle"):
        bundled(home, log.id).packed()


@pytest.mark.parametrize("name", ["html", "md", "json", "perfetto"])
def test_an_export_for_reading_says_how_to_get_a_bundle(home, tmp_path, name):
    (log := simple()).save(home)
    text = b"".join(render(FullHome(home).export(log.id, Redactor()), name)).decode()
    resaved = json.dumps(json.loads(text), indent=2) if text.startswith("{") else text
    for data in (text.encode(), resaved.replace("\n", "\r\n").encode("utf-16")):
        (path := tmp_path / "run").write_bytes(data)
        with pytest.raises(DshwError, match="--format bundle") as raised:
            dshw.Home(home).trace(path)
        assert raised.value.code == "not_a_bundle"


def test_the_commands_write_a_bundle_and_open_it_in_another_home(home, tmp_path):
    log, path = family(home), tmp_path / "run.zip"
    written = dshw_json("--home", home, "export", log.id, "-o", path, "--turns", 2)
    assert (written["format"], written["sessions"], written["secrets_removed"]) == ("bundle", 3, 0)
    spans = dshw_json("--home", tmp_path / "none", "trace", path)["spans"]
    assert [sum(span["kind"] == kind for span in spans) for kind in ("turn", "subagent")] == [2, 2]
    assert "--format bundle" in run("--home", home, "export", log.id, "--format", "md", "--turns", 1).stderr


@pytest.mark.parametrize("name", ["current", "v0"])
def test_a_real_session_opens_from_its_bundle_as_it_was(corpus, tmp_path, name):
    home = FullHome(corpus / "homes" / name)
    for session in [each for each in home.sessions() if each.kind != "subagent"][::4]:
        bundle = gather_bundle(home, session.log, Redactor())
        before, after = home.trace(session.log), home.trace(saved(bundle, tmp_path))
        assert list(map(span_record, after.spans)) == list(map(span_record, before.spans))
        assert (bundle.secrets_removed, codes(after.session)) == (0, codes(before.session))
