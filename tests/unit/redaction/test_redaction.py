import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshw.base.errors import DshwError
from dshw.redaction import MASK, Redactor
from dshw.settings.loading import load_config

BODY = "Zq8x3Lm9Vt2Kd7Rw5Yp1Nc6Hb4Gf0JsA"  # made up, like every secret here
PEM = f"{BODY * 2}\n{BODY[::-1] * 2}\nQw=="
SECRETS = [
    ("use {} for this", "sk-" + BODY),
    ("密钥是{}，别外传", "sk-ant-api03-" + BODY),
    ("push with {}.", "ghp_" + BODY),
    ("{} is the id", "AKIA" + BODY[:16].upper()),
    ("slack {} ", "xoxb-1234-" + BODY),
    ("curl -H 'Authorization: Bearer {}' localhost", BODY),
    ("Authorization: Basic {}\n", "dXNlcjpodW50ZXIy"),
    ("postgres://shop:{}@db.test/orders", "p@ss-word"),
    ("redis://:{}@cache.test", "letmein"),
    ("export DB_PASSWORD={} && make", "hunter"),
    ("SMTP_PASS={}\n", "a&b,c;d"),
    ("environment:\n  POSTGRES_PASSWORD: {}\n", "letters"),
    ("STRIPE_KEY={}\nDEBUG=1", "abcdefgh"),
    ('GITHUB_TOKEN="{}"', "two words"),
    ("aws_secret_access_key = {}\n", "wJalr/K7MDENG/bPxRfiCY9z"),
    ("api_key = '{}'", "abc123def456"),
    ('{{"password": "{}", "user": "ann"}}', "correct horse"),
    ("  password: {}\n  host: db", "hunter2"),
    ("x-api-key: {}\n", BODY),
    ("https://api.test/v1?access_token={}&page=2", BODY),
    ("mysql --password={} shop", "hunter2"),
    ("docker login --username ann --password {} registry.test", "hunter2"),
    ("deploy --api-key '{}' --yes", BODY),
    ("curl -s -u admin:{} localhost", "letmein"),
    ("curl localhost \\\n  --user 'ann@shop.test:{}'", "p@ss:word"),
    ("curl -H 'Cookie: lang=en; session={}; theme=dark' localhost", BODY),
    ("< set-cookie: sid={}\r\n", BODY),
    ("<server><password>{}</password></server>", "letmein"),
    ("数据库密码：{}，别外传", "hunter2"),
    ("-----BEGIN RSA PRIVATE KEY-----{}-----END RSA PRIVATE KEY-----", f"\n{PEM}\n"),
    ("-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n(cut off)", f"{BODY * 2}\n{BODY * 2}"),
    *(("use {} now", start + BODY) for start in ("gsk_", "whsec_", "xai-", "ya29.", "AKID")),
    ("AGE-SECRET-KEY-1{}\n", BODY.upper()),
    ("use {} now", f"SG.{BODY[:22]}.{BODY}"),
    ("https://api.telegram.test/bot123456789:{}/getMe", "AAx" + BODY),
    ("git clone https://{}@git.test/shop", BODY),
    ("https://hooks.slack.com/services/T0000/B0000/{} ", BODY),
    ("https://open.feishu.test/open-apis/bot/v2/hook/{} ", BODY),
    ("https://qyapi.test/cgi-bin/webhook/send?key={}&debug=1", BODY),
    ("https://files.test/a?X-Amz-Signature={}&b=1", BODY),
    ("https://files.test/a?sv=1&sig={}", BODY + "%3D"),
    ("Server=db;Uid=sa;Pwd={};Encrypt=yes", "letmein"),
    ("sshpass -p '{}' ssh pi", "letmein"),
    ("docker login -u ann -p {} registry.test", "letmein"),
    ("mysql -uroot -p{} shop", "letmein"),
    ("CREATE USER ann IDENTIFIED BY '{}';", "letmein"),
    ("ALTER ROLE ann WITH PASSWORD '{}';", "letmein"),
    ("machine git.test\n  login ann\n  password {}\n", "letmein"),
    ("requirepass {}\n", "hunter2"),
    ("ENV SHOP_API_KEY {}\n", BODY),
    ('setx DEEPSEEK_API_KEY "{}"', BODY),
    ('{{"auths": {{"r.test": {{"auth": "{}"}}}}}}', "YW5uOmh1bnRlcjIyMg=="),
    ("    client-key-data: {}\n", BODY + "=="),
    ("- name: DB_PASSWORD\n  value: {}\n", "hunter2"),
    ('<add key="ApiKey" value="{}"/>', BODY),
    ("define('DB_PASSWORD', '{}');", "hunter2"),
    ("os.environ['API_KEY'] = '{}'", BODY),
    ('api_key: str = "{}"', BODY),
    ("const apiKey = `{}`;", BODY),
    ("SECRET_KEY_BASE={}\n", BODY),
    ("**API key**: `{}`", BODY),
    ("My API key is {}, thanks", BODY),
    ("The password is {}.", "hunter22"),
    ("我的密钥是 {}，别外传", BODY),
    (".env:\x1b[01;31m\x1b[KAPI_KEY\x1b[m\x1b[K={}\n", BODY),
    *(
        (template, BODY)
        for template in (
            "https://a.test/?next=b%3Fapi_key%3D{}%26page",
            "q=Bearer%20{}",
            "%22token%22%3A%22{}%22",
            "https://a.test/v1?key={}",
            "api_key: >-\n  {}\n",
            "| API key | {} |",
            "tokens:\n  - {}\n",
            '{{"tokens": ["{}"]}}',
            "API_KEYS={},b",
            "setenv API_TOKEN {}",
            '#define API_KEY "{}"',
            "API_KEY    = {}",
            "gh secret set API_KEY --body {}",
            "aws configure set aws_secret_access_key {}",
            "_auth={}",
            "Authorization: ApiKey {}",
            "<apiKey>{}</apiKey>",
            'client.setApiKey("{}")',
            "Ocp-Apim-Subscription-Key: {}",
            "Your token is {}",
            "令牌：{}",
        )
    ),
    *(
        (template, "hunter2x9")
        for template in (
            "password:\n  {}\n",
            "| **DB_PASSWORD** | `{}` |",
            "password = {}\n",
            "postgres%3A%2F%2Fann%3A{}%40db",
            "redis-cli -h db -a '{}' ping",
            "mongosh -u ann -p {}",
            "sqlcmd -U sa -P {}",
            "zip -P {} a.zip b",
            "openssl rsa -passin pass:{}",
            "ConvertTo-SecureString '{}' -AsPlainText",
            'get(url, auth=("ann", "{}"))',
        )
    ),
    ("jdbc:mysql://db/shop?user=ann&password={}&ssl=1", "letmein"),
    ("k%3D{}", "sk-" + BODY),
    *(("use {} now", start + BODY) for start in ("nvapi-", "hvs.", "tvly-")),
    ("ann:{}:19000:0", f"$6$salt${BODY * 2}"),
    ("key \x1b[1m{}\x1b[0m works", f"sk-\x1b[m{BODY}"),
]
ORDINARY = [
    "docker run --name mysql -p3306:3306 -u 1000 mysql; mysql -u root -p shop; find /var/lib/mysql -print",
    'mysql -uroot -p"$DB_PASSWORD"; sshpass -p $PASS ssh pi; docker login -u ann -p "$(cat key)"',
    "cd /srv;PWD=/srv make; TOKEN=`cat token.txt`",
    "The password is base64-encoded, and the API key is required. 密码是 sha256 加密的",
    'NAMES = ["AWS_SECRET_KEY", "S3_BUCKET"]; os.getenv("API_KEY", "unset")',
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: db1",
    "\x1b[32mpassed\x1b[0m token\x1b[m",
    "token = lexer.next()",
    "token = tokens[i1]",
    'if token == "abc123def456":',
    'token = "identifier"',
    "def login(user: str, password: str, api_key: str | None = None):",
    "connect(password=password, token=self.token2, secret=oauth2_secret)",
    'API_KEY = os.environ["API_KEY"]',
    "export API_KEY=$OTHER_KEY; DB_PASSWORD=${SECRET}; TOKEN=<your token>",
    "class Settings:\n    DB_PASSWORD: str\n    API_KEY: SecretStr\n",
    "login(user='', password='', account='')",
    "MAX_TOKENS=4096000 PWD=/srv/shop",
    "sorted(rows, key=lambda row: row.id2)",
    "task-management-and-planning-2026 sk-learn-is-a-python-library",
    "Bearer authentication is used. Send the Bearer token.",
    "http://localhost:8080/a@b and ssh://git@host:22/repo",
    'if line == "-----BEGIN PRIVATE KEY-----": skip()',
    "Pass --password to log in, or --token TOKEN, --token $TOKEN2 or --password-stdin < file1.txt",
    'curl -u "$USER:$PASS" localhost; curl -u ann:$PASS localhost | docker run -u 1000:1000 shop',
    "def get(cookie: str=None): send('Cookie: session=${SESSION_COOKIE}')",
    "<password>${env.DB_PASSWORD}</password> or login <user> <password> for <b>db</b>",
    "<password></password>,<user> and ftp://<user>:<password>@<host>",
    "密码：至少8位。密码: string",
    "cache_key: 3f786850e387550fdab836ed7e6dc881de23001b",
    "Renew the token\n3f786850e387550fdab836ed7e6dc881de23001b Add tests",
    "| token | refreshed_every_24_hours_by_default |\n| password | required |",
    "password:\n  minLength8: true\nself.password=password\npassword = sha256sum(text)",
    'echo "$PASS" | docker login --password-stdin; echo done | sudo tee log',
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
]


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_a_secret_is_masked_and_its_surroundings_stay(template, secret):
    masked = Redactor().text(template.format(secret))
    assert masked == template.format(MASK)
    assert Redactor().text(masked) == masked


@pytest.mark.parametrize("code", ORDINARY)
def test_ordinary_code_stays(code):
    assert Redactor().text(code) == code


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_text_in_flight_never_shows_the_start_of_a_secret(template, secret):
    text = template.format(secret)
    for length in range(len(text) + 1):
        assert secret.strip()[:6] not in Redactor().unfinished(text[:length])


def test_a_password_that_is_piped_in_is_masked_once_the_command_shows_what_it_is():
    for reader in ("sudo -S ls", "docker login -u ann --password-stdin", "chpasswd"):
        assert Redactor().text(f"echo 'letmein' | {reader}") == f"echo '{MASK}' | {reader}"


def test_plain_text_in_flight_is_shown_to_its_last_letter():
    assert Redactor().unfinished("The coupon wiped out the tot") == "The coupon wiped out the tot"


@given(st.sampled_from(SECRETS), st.lists(st.integers(0, 90), max_size=30))
def test_deltas_are_masked_as_their_whole_is_wherever_they_are_cut(case, cuts):
    text = case[0].format(case[1])
    edges = [0, *sorted(cuts), None]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    masked = Redactor().pieces(pieces)
    assert len(masked) == len(pieces)
    assert "".join(masked) == case[0].format(MASK)


def test_json_keeps_its_shape_numbers_and_ids():
    schema = {"password": {"type": "string"}}
    value = {"apiKey": "plain", "maxTokens": 8192, "id": "call_00_1", "odd": [{"x": f"sk-{BODY}"}], "props": schema}
    assert Redactor().value(value) == value | {"apiKey": MASK, "odd": [{"x": MASK}]}


def test_a_value_is_a_secret_by_the_name_beside_it():
    def call(secret):
        env = [{"name": "API_TOKEN", "value": secret}, {"name": "HOME", "value": "/root"}]
        return {"env": env, "argv": ["login", "--password", secret, "shop"]}

    assert Redactor().value(call("plain")) == call(MASK)


def test_json_inside_a_string_still_parses():
    arguments = json.dumps({"command": f'cd x\nTOKEN="{BODY}" make', "timeout": 5})
    assert json.loads(Redactor().value(arguments)) == {"command": f'cd x\nTOKEN="{MASK}" make', "timeout": 5}


def test_own_patterns_and_secrets_in_the_environment(write_config, monkeypatch):
    write_config("redaction:\n  patterns: ['EMP-\\d{6}']\n")
    monkeypatch.setenv("SHOP_API_KEY", "shapeless-value")
    redactor = Redactor.from_config(load_config())
    assert redactor.text("EMP-123456 has shapeless-value") == f"{MASK} has {MASK}"
    assert "EMP-1" not in redactor.unfinished("word " * 30 + "EMP-123")
    assert Redactor(known=["shapeless-value"]).unfinished("it is shapeless-v") == "it is "


def test_a_bad_pattern_is_named(write_config):
    write_config("redaction:\n  patterns: ['(unclosed']\n")
    with pytest.raises(DshwError, match=r"redaction: '\(unclosed' is not a regular expression"):
        load_config()


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_text_that_was_cut_keeps_no_good_part_of_a_secret(template, secret):
    text = template.format(secret)
    for length in range(len(text) + 1):
        assert len(secret) < 8 or secret.strip()[:8] not in Redactor().cut(text[:length])


def test_a_title_without_a_secret_stays():
    titles = "Rotate the API token", "Fix the password: reset", "See http://localhost:8080", "See http://localhost"
    for title in (
        *titles,
        "Fix get_time",
        "Fix exc_info2",
        "Mend parse_HTMLTable",
        "The password is incorrect",
        "Why the API key is rejected",
    ):
        assert Redactor(patterns=["EMP-1"]).cut(title) == title


def test_the_secrets_that_were_masked_can_be_noted():
    noted = []
    Redactor().noting(noted.append).value({"password": 1234, "token": "plain", "a": [f"use sk-{BODY} now", "fine"]})
    assert noted == ["1234", "plain", f"sk-{BODY}"]
