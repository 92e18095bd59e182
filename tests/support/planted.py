"""Sessions with secrets and hostile text planted wherever a log can hold them. Every secret is made up."""

from hashlib import sha256

from dshw_tui.demo.stories import edit
from dshw_tui.demo.writer import Call
from tests.support.logs import HOSTILE, writer

# Were any of it to run or load, it would set `window.owned`, or ask for a file that the test's own server lacks.
MARKUP = (
    '</script><script>window.owned=1</script><!--<script> <img src="/planted.png" onerror="window.owned=1"> '
    '"><svg onload="window.owned=1"></title><link rel="stylesheet" href="/planted.css"> $data ${script} '
    "\n```\n# heading\n````\n![x](/planted.png) [y](javascript:window.owned=1) <b>bold</b> &lt; `tick` | cell\n"
)


class Secrets(list):
    def new(self, prefix="sk-"):
        self.append(sha256(str(len(self)).encode()).hexdigest()[:31] + "7")
        return prefix + self[-1]

    def leaked_in(self, text):
        """Any eight characters of one are a leak."""
        return [secret for secret in self if any(secret[at : at + 8] in text for at in range(len(secret) - 7))]


def with_secrets(home):
    """The id of a session that has a subagent, and the secrets in the two."""
    secrets, log = Secrets(), writer("secrets")
    new, shapeless = secrets.new, secrets.new("")
    prompt = f"Deploy with the new key {new()} please"
    log.title(prompt[:40])  # as the harness cuts it
    log.turn(prompt)
    log.emit("plugin:vault", {"nobody": {"listed": [new("ghp_")]}}, ignorable=True)
    log.emit("plugin:vault", {"long": "x" * 172 + " " + new()}, ignorable=True)
    key = f"-----BEGIN PRIVATE KEY-----\n{new('')}{new('')[::-1]}\n-----END PRIVATE KEY-----"
    secrets.pop()  # the two halves are one secret
    secrets.append("swordfish")
    log.step(
        f"I will use {shapeless}.",  # before anything says that it is a secret
        Call("read", {"file_path": ".env"}, f"DB_PASSWORD={shapeless}\nDEBUG=1\n{key}"),
        Call("bash", {"command": f"{'true; ' * 29}mysql -p{shapeless} shop"}, f"Authorization: Bearer {new('')}"),
        Call("bash", {"command": f"{'true; ' * 30}use {new()}", "justification": new()}, approval=(5, "allowed-once")),
        Call("login", {"password": "swordfish"}),
        edit("settings.py", f'API_KEY = "{new("")}"\nDEBUG = True\n', "True", "False"),
        think=f"The token is {new('xoxb-')}",
    )
    looping = f"curl https://ann:{new('')}@shop.test"
    for _ in range(4):
        log.step("", Call("bash", {"command": looping}, f"{shapeless} is wrong\n[exit code: 1]"))
    log.begin_step()
    log.answer("", call := Call("subagent", {"description": "Check", "prompt": "Check"}))
    child = log.subagent(f"Check {new()}")
    child.turn(f"Is {shapeless} right? Try {new()}")
    child.step("No.")
    call.output = f"started subagent {child.id}"
    log.finish_step(call)
    log.begin_step()
    log.fail({"message": f"Incorrect API key: {new()}", "code": "AUTH", "status": 401})
    child.save(home)
    log.save(home)
    return log.id, secrets


def handed_down(home):
    """The ids of a fork and of a subagent's subagent, and secrets that only their elder's log shows to be such."""
    secrets, log = Secrets(), writer("elder")
    said, used, cut, unused = (secrets.new("") for _ in range(4))
    log.turn("Read the settings")
    log.step(
        "", Call("read", {"file_path": ".env"}, f"DB_PASSWORD={said}\nAPI_KEY={used}\nPIN_KEY={cut}\nTOKEN={unused}")
    )
    log.step("Read.")
    child = log.subagent("Child")
    heirs = log.fork("fork", 1000), child.subagent("Grandchild")
    for heir in heirs:
        heir.title(f"Try {cut[:12]}")
        heir.turn("Log in")
        heir.step(f"With {said}.", Call("login", {"with": used}))
        heir.step("Done.")
    for each in (log, child, *heirs):
        each.save(home)
    return [heir.id for heir in heirs], secrets


def hostile(home):
    text = f"{MARKUP} {HOSTILE}"
    log = writer("hostile", cwd='/w/<img src="planted.png">', model=text)
    log.title(text)
    log.turn(text)
    log.emit(text, {text: text}, ignorable=True)
    call = Call(text, {text: text, "justification": text}, text, approval=(5, text))
    log.step(text, call, edit(text, f"{text}\nold", "old", text), think=text)
    log.begin_step()
    log.fail({"message": text, "code": text})
    log.save(home)
    return log.id


NAMELESS, COMMIT = "Xk9Bn4Mh6WdTu2Zq8x3Lm9Vt", "3f786850e387550fdab836ed7e6dc881de23001b"


def with_leftovers(home):
    """The id of a session with one secret, and two random strings that nothing calls secret."""
    log = writer("leftovers")
    log.title(f"Try {NAMELESS}"[:20])
    log.turn(f"Try {NAMELESS}")
    output = f"commit {COMMIT}\nsrc/components/ShoppingCartSummary2.tsx\nused Yp1Nc6Hb4Gf0JsA7"
    log.step("", Call("bash", {"command": "git log"}, output), Call("read", {}, "DB_PASSWORD=Yp1Nc6Hb4Gf0JsA7"))
    log.step("Done.")
    log.save(home)
    return log.id
