"""A secret that was recognised once is masked wherever it recurs, also from its fingerprint alone."""

import base64
import json

import pytest

from dshw.redaction import MASK, Memory, Redactor, StreamRedactor, redactor

KEY, SECRET = b"k" * 32, 'Kf"o7/wm@qa21'


def taught(text):
    Redactor().remembering(memory := Memory(KEY)).learn(text)
    return memory


def test_a_repeat_is_masked_even_before_the_place_that_gives_it_away():
    assert Redactor().text("try Kfo7wmqa21\nDB_PASSWORD=Kfo7wmqa21") == f"try {MASK}\nDB_PASSWORD={MASK}"
    assert Redactor().value(["Kfo7wmqa21", {"password": "Kfo7wmqa21"}]) == [MASK, {"password": MASK}]


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    "spelled",
    [SECRET, json.dumps(SECRET)[1:-1], "Kf%22o7%2Fwm%40qa21", f"{SECRET[:4]}\x1b[1m{SECRET[4:]}"],
)
def test_a_later_text_is_rid_of_it_in_any_spelling(saved, spelled):
    memory = taught({"password": SECRET})
    later = Redactor().remembering(Memory(KEY, memory.fingerprints()) if saved else memory)
    assert later.text(f"run -x{spelled} 然后{spelled}。") == f"run -x{MASK} 然后{MASK}。"


@pytest.mark.parametrize("saved", [False, True])
def test_the_start_of_a_key_is_masked_where_something_cut_off_the_rest(saved):
    memory = taught("APPKEY=249f512c17b8ed411fa644d3a07c55e1")
    later = Redactor().remembering(Memory(KEY, memory.fingerprints()) if saved else memory)
    assert later.text("denied `run 249f512c17b8ed411fa6`, not 249f512c") == f"denied `run {MASK}`, not 249f512c"


def test_a_kubernetes_secret_is_known_decoded_too():
    memory = taught(f"kind: Secret\ndata:\n  a: {base64.b64encode(b'Kfo7wmqa21').decode()}")
    assert Redactor().remembering(memory).text("got Kfo7wmqa21") == f"got {MASK}"


def test_fingerprints_say_nothing_without_their_key():
    short, long = (taught(f"DB_PASSWORD={value}").fingerprints() for value in ("Kfo7wm", "Kfo7wm" * 9))
    assert len(short[0]) == len(long[0])
    assert Redactor().remembering(Memory(b"x" * 32, short)).text("Kfo7wm") == "Kfo7wm"
    assert Redactor().remembering(Memory(KEY, [b"damaged", *short])).text("Kfo7wm") == MASK


@pytest.mark.parametrize("value", ["password", "true", "postgres", "test_user", "1234", "000000", MASK])
def test_an_ordinary_value_is_not_learned(value):
    assert taught({"password": value}).fingerprints() == []


def test_a_word_is_not_masked_inside_a_longer_one():
    later = Redactor().remembering(taught("DB_PASSWORD=dragon"))
    assert later.text("dragon, dragonfly") == f"{MASK}, dragonfly"


def test_a_string_that_was_clean_is_masked_once_it_is_learned():
    remembering = Redactor().remembering(Memory())
    assert remembering.value(["Kfo7wmqa21"]) == ["Kfo7wmqa21"]
    remembering.learn("DB_PASSWORD=Kfo7wmqa21")
    assert remembering.value(["Kfo7wmqa21"]) == [MASK]


def test_known_only_applies_no_rule():
    known = Redactor().remembering(taught("DB_PASSWORD=Kfo7wmqa21")).known_only()
    assert known.value({"token": "TOKEN=a1b2c3d4 Kfo7wmqa21"}) == {"token": f"TOKEN=a1b2c3d4 {MASK}"}


def streamed(text, step, memory):
    stream = StreamRedactor(Redactor().remembering(memory))
    for start in range(0, len(text), step):
        stream.feed(text[start : start + step])
        yield stream.shown()


def test_a_stream_never_shows_or_learns_part_of_a_secret():
    text, memory = "All is well here.\n" * 150 + "- name: DB_PASSWORD\n  value: Kfo7wmqa21\n", Memory(KEY)
    shown = list(streamed(text * 2, 7, memory))
    assert not any("Kfo" in each for each in shown)
    assert shown[-1] == Redactor().text(text * 2)
    assert memory.fingerprints() == taught(text).fingerprints()


def test_a_stream_masks_what_it_has_shown_once_that_turns_out_to_be_a_secret():
    text = "try Kfo7wmqa21\n" + "All is well here.\n" * 400 + "DB_PASSWORD=Kfo7wmqa21\n"
    assert list(streamed(text, 500, Memory()))[-1] == Redactor().text(text)


def test_a_stream_reads_each_character_a_bounded_number_of_times(monkeypatch):
    read = []
    monkeypatch.setattr(redactor, "scan", lambda text: read.append(len(text)) or [])
    list(streamed("All is well here.\n" * 10_000, 1000, Memory()))
    assert 0 < max(read) < 5000


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "plain",
    ["ann:Kfo7wmqa21", "admin:admin", "root:123456", "ann@shop.cn:sunflower", "Deploy:Kfo7wm!a\n", "pwd=Kfo7wmqa21"],
)
@pytest.mark.parametrize("around", ["{}", "send {} along", "BLOB={}", '["{}"]'])
def test_a_short_login_is_found_in_base64(plain, around):
    assert Redactor().text(around.format(encoded(plain))) == around.format(MASK)


@pytest.mark.parametrize(
    "plain",
    [
        "User:1234567",
        "04:User583231",
        "arrayconnection:19",
        "cursor:v2:abc",
        "localhost:8080",
        "http://a.cn/b",
        "hello world",
    ],
)
def test_ids_and_addresses_in_base64_stay(plain):
    assert Redactor().text(encoded(plain)) == encoded(plain)


@pytest.mark.parametrize("saved", [False, True])
def test_a_password_is_known_on_both_sides_of_base64(saved):
    def later(text):
        memory = taught(text)
        return Redactor().remembering(Memory(KEY, memory.fingerprints()) if saved else memory).text

    assert later(encoded("ann:Kfo7wmqa21"))("try Kfo7wmqa21") == f"try {MASK}"
    for printed in ("Kfo7wmqa21", "Kfo7wmqa21\n"):
        assert encoded("Kfo7wmqa2") not in later("DB_PASSWORD=Kfo7wmqa21")(encoded(printed))


def test_a_word_of_configuration_is_not_learned_as_a_secret():
    assert taught("secrets: inherit\npassword: nullable\npassword = getpass\npassword: argon2id").version == 0


@pytest.mark.parametrize("secret", ["Kfo7wmqa21", "Zq8x3Lm9Vt2Kd7Rw5Yp1Nc6Hb4Gf0JsA"])
def test_the_slow_search_by_fingerprint_ends_once_the_secret_is_found(secret):
    later = Redactor().remembering(memory := Memory(KEY, taught({"password": secret}).fingerprints()))
    assert (later.text(secret), memory.is_seeking) == (MASK, False)
    assert later.text(encoded(secret)).rstrip("=") == MASK
