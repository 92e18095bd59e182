"""Each kind of place where a secret stands, behind everything that a tool puts around it."""

import base64
import json
import random
import re
import runpy
import string
from itertools import pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dshw.redaction import MASK, Redactor, StreamRedactor

PASSWORD, KEY = "Kfo7wmqa21x", "Zq8x3Lm9Vt2Kd7Rw5Yp1Nc6Hb4Gf0JsA"  # made up, like every secret here
KEY_LINES = [base64.b64encode(random.Random(seed).randbytes(48)).decode() for seed in range(3)]

WITH_A_PASSWORD = [
    'name     = "shop"\npassword = "{}"',
    "DB_PASSWORD_STAGING={}",
    "mail:\n  pass: {}",
    "$pwd = '{}';",
    "MAIL_PSWD={}",
    "const pass = process.env.DB_PASS || '{}';",
    "管理员账号ann/{}",
    'if password == "{}":',
    "nmcli con modify home wifi-sec.psk {}",
    'url: "${{DB_PASSWORD:-{}}}"',
    "- name: ADMIN_PASSWORD\n  value: {}",
    "- value: {}\n  name: ADMIN_PASSWORD",
    "passwords:\n  ann: {}",
    'variable "db_password" {{\n  type    = string\n  default = "{}"\n}}',
    '{{\n  "db": {{\n    "sensitive": true,\n    "value": "{}"\n  }}\n}}',
    "<name>jdbc.password</name>\n<value>{}</value>",
    "kind: Secret\nmetadata:\n  name: db\nstringData:\n  anything: {}",
    "user,password,email\nann,{},ann@shop.test",
    " id | name | password\n----+------+---------\n  1 | ann  | {}",
    "USER    PASSWORD\nann     {}",
    "INSERT INTO users (name, passwd) VALUES ('ann', '{}');",
    "db.shop.test:6543:*:ann:{}",
    "ann:{}@tcp(db:3306)/shop",
    "host=db user=ann password={} dbname=shop",
    "mysql -h db shop -u ann -p{}",
    "machine git.test\nlogin ann\npassword {}",
    "The password for the staging box is {}, so be careful.",
    "I reset the password to {}.",
    "Use {} as the password",
    "Sign in as ann / {}",
    "Copy this password into the form:\n\n  {}",
    "把数据库的密码改成{}吧",
    "用 admin / {} 登录",
    "请用 {} 这个密码登录",
    "初始密码（首次登录后修改）：{}",
    "密码(测试环境): {}",
    "密码【{}】",
    "密码＝{}",
    "密码\u3000{}",
    "password → {}",
    "Password for 'https://ann@git.test': {}",
    'resource "random_password" "db" {{\n  id     = "none"\n  result = "{}"\n}}',
    "snmp-server community {} RO",
    "snmpwalk -v2c -c {} switch",
    "enable secret 0 {}",
    "kubectl create secret generic db --from-literal=first={}",
    "az keyvault secret set --name db --value {}",
    'pymysql.connect("db", "ann", "{}", "shop")',
    "page.getByLabel('Password').fill('{}')",
    'driver.find_element(By.ID, "pwd").send_keys("{}")',
    "echo -n '{}' > secrets/db_password.txt",
]
WITH_A_KEY = [
    '{{"mapsKey": "{}"}}',
    '{{"kty": "oct", "k": "{}"}}',
    '"SecretString": "{{\\"stripe\\":\\"{}\\"}}"',
    "here's the key: {}",
    "API key (read-only): {}",
    "接口的密钥 {} 你试试",
    "Name   Access   Value\nkey1   full     {}",
    "secrets:\n  stripe: {}",
]
SHAPES = [
    *((template, PASSWORD) for template in WITH_A_PASSWORD),
    *((template, KEY) for template in WITH_A_KEY),
    ("cache:\n  password: {}", "20240817"),
    ("cache:\n  password: {}", "purple monkey dishwasher"),
    ('psk="{}"', "purple monkey dishwasher"),
    ("BACKUP_PASSPHRASE={}", "purple monkey dishwasher"),
    ("JWT_SECRET={}", "my-long-signing-phrase"),
    ("password = {}", "#kL9mq2x"),
    ("the password is {}.", "bluewhale"),
    ("密钥为{}请试一下", "0f1e2d3c4b5a69788796a5b4c3d2e1f0.Xk9Bn4Mh6WdTu2Zq"),
    ("try {}", f"sk-{KEY}.Xk9Bn4Mh6Wd"),
    ("try {}", f"newvendor_{KEY}"),
    ("{}", "\n".join(KEY_LINES)),  # a private key read from an offset
    ("{}… (truncated)", "\n".join([*KEY_LINES, KEY])),
    ("{}\n-----END PRIVATE KEY-----", "\n".join([*KEY_LINES, "Xk9Bn4Mh6Wd="])),
]
ORDINARY = [
    "--- PASS: TestParse2 (0.01s)\nPASS: test_utf8.sh",
    "return { token: parent2, key: cacheKey1 };",
    "const found = isOpening(parent2) ? token : parent2;",
    r'NAME_PAT = r"(?:[^\[\]%:/?#]|%[a-fA-F0-9]{2})*"',
    "class Empty: pass @runtime_checkable class Other",
    '{"key": "session-2ef27f12-de8a-47a4-a147-842e18477104"}',
    "password = bytes(memoryview(password))",
    "password: string;\npassword_file: /run/secrets/db1\npassword_min_length: 12",
    "def login(\n    user,\n    password,\n    host2,\n):",
    "DB_PASSWORD=\nDB_HOST=db01prod",
    'key: "3f02a1b4-77c1-4e0d-9a55-0c1d2e3f4a5b"',
    f'"integrity": "sha512-{KEY}{KEY}=="',
    f"call_00_{KEY} ran /tmp/build-{KEY}/main",
    "-----BEGIN CERTIFICATE-----\n" + "\n".join(KEY_LINES) + "\n-----END CERTIFICATE-----",
    "kind: ConfigMap\ndata:\n  mode: fast2go\n---\nkind: Secret\ntype: Opaque",
    "They reset the password through email, or pass SCTE-35 signals.",
    'pass: "all of the checks"',
    "重置密码（见 RFC6238）之后再登录",
    "page.getByLabel('Password').fill(password2)",
    "echo build2024 > password_policy.txt",
    "kubectl create configmap app --from-literal=mode=fast2go",
    "The password is incorrect. 密码错误，请重试。",
    "root:x:0:0:root:/root:/bin/bash, see src/admin/Users2.tsx",
]
GUTTERS = ["{n}: ", "{n:6}\t", "{n}:", "conf/app.yml:{n}:", "conf/app-1.yml-{n}-", "+", "-", " ", "web-1  | "]


def behind(gutter, text, first=98):
    return "\n".join(gutter.format(n=number) + line for number, line in enumerate(text.split("\n"), first))


def leaks(secret, text):
    parts = (line[start : start + 6] for line in secret.split("\n") for start in range(len(line) - 5))
    return any(part in text for part in parts)


@pytest.mark.parametrize(("template", "secret"), SHAPES)
def test_only_the_secret_is_masked_and_only_once(template, secret):
    assert Redactor().text(template.format(secret)) == template.format(MASK)
    assert Redactor().text(template.format(MASK)) == template.format(MASK)


def test_each_of_several_generated_passwords_is_masked():
    state = '{{"result": "{}", "special": true}}, {{"result": "{}", "special": true}}'
    assert Redactor().text(state.format(PASSWORD, "Heron774!xq")) == state.format(MASK, MASK)


def test_a_session_id_that_is_cut_anywhere_is_not_taken_for_the_start_of_a_key():
    text = 'agent_id: "session-2ef27f12-de8a-47a4-a147-842e18477104'
    assert [end for end in range(len(text)) if MASK in Redactor().cut(text[:end])] == []


@pytest.mark.parametrize("text", ORDINARY)
def test_what_is_no_secret_stays(text):
    assert Redactor().text(text) == text


@settings(max_examples=400)
@given(
    shape=st.sampled_from(SHAPES),
    gutter=st.sampled_from(["", *GUTTERS]),
    first=st.integers(1, 20_000),
    ending=st.sampled_from(["\n", "\r\n"]),
    colours=st.lists(st.integers(0, 200), max_size=6),
    escapes=st.integers(0, 2),
    cuts=st.lists(st.integers(0, 300), max_size=12),
)
@example(("password: {}", "purple monkey dishwasher"), "{n}: ", 1, "\n", [], 1, [])
@example(SHAPES[6], "{n}: ", 9, "\n", [12, 40], 2, [50])
def test_no_gutter_colour_escape_or_split_unmasks_a_secret(shape, gutter, first, ending, colours, escapes, cuts):
    template, secret = shape
    text = behind(gutter, template.format(secret), first).replace("\n", ending)
    for at in sorted((at % len(text) for at in colours), reverse=True):
        text = f"{text[:at]}\x1b[01;31m\x1b[K{text[at:]}"
    for _ in range(escapes):
        text = json.dumps({"output": text})
    pieces = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    stream = StreamRedactor(Redactor())
    for piece in pieces:
        stream.feed(piece)

    for masked in (Redactor().text(text), Redactor().value(text), "".join(Redactor().pieces(pieces)), stream.finish()):
        for _ in range(escapes):
            masked = json.loads(masked)["output"]
        assert MASK in masked
        assert not leaks(secret, masked.replace("\x1b[01;31m\x1b[K", ""))


FRAGMENTS = [
    *(part for template, _ in SHAPES for part in re.split(r"(\W)", template.format(PASSWORD)) if part),
    *("\\", "\\n", "\x1b[m", "%3D", "&quot;", "\ud800", "😀", MASK, KEY, KEY_LINES[0], "-----BEGIN PRIVATE KEY-----"),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join))
def test_any_text_keeps_all_but_what_is_masked(text):
    for masked in (Redactor().text(text), Redactor().cut(text), Redactor().unfinished(text) + MASK):
        kept = ".*".join(map(re.escape, masked.split(MASK)))
        assert re.fullmatch(kept, text, re.DOTALL)


def test_no_shared_shape_leaks_behind_any_gutter(corpus):
    shapes = runpy.run_path(str(corpus / "secrets" / "shapes.py"))["SHAPES"]
    leaked = [
        (name, gutter)
        for name, (text, secrets) in shapes.items()
        for gutter in ("", *GUTTERS)
        if any(
            secret[:6] in (masked := Redactor().text(behind(gutter, text))) or secret[-6:] in masked
            for secret in secrets
        )
    ]
    assert (len(shapes) > 50, leaked) == (True, [])


@pytest.mark.parametrize("letters", [string.ascii_letters + string.digits, string.hexdigits[:16]])
def test_nearly_every_random_key_is_taken_for_one(letters):
    chance = random.Random(1)
    keys = ["".join(chance.choices(letters, k=24)) for _ in range(500)]
    assert sum(key in Redactor().text(f"mapsKey: {key}") for key in keys) <= 2


@pytest.mark.parametrize(
    "record",
    [
        lambda secret: {"kind": "Secret", "data": {"anything": secret}},
        lambda secret: {"db_password": {"description": "For the shop", "default": secret}},
        lambda secret: {"ParameterValue": secret, "ParameterKey": "DBPassword"},
        lambda secret: {"Type": "SecureString", "Value": secret},
        lambda secret: {"账号": "ann", "登录密码": secret},
    ],
)
def test_a_parsed_value_is_a_secret_by_its_parent_or_sibling(record):
    assert Redactor().value(record("plain")) == record(MASK)


def test_the_rest_of_a_key_that_0_1_0_cut_in_half_is_masked():
    assert Redactor().text(f"use {MASK}.Xk9Bn4Mh6WdTu2Zq, not {MASK}.json") == f"use {MASK}, not {MASK}.json"
