"""Stand-in judges: one in this process, and one behind a real HTTP server. Each reads the prompt that it is sent."""

import asyncio
import json
import math
import re
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.criteria import custom
from dshw.judge.engine import Engine
from dshw.judge.judges import Judge, open_judges
from dshw.judge.presets import Criterion
from dshw.judge.scale import LETTERS
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Candidate, Origin
from dshw.llm.chat import Alternative, Reply, Token
from dshw.llm.errors import metered
from dshw.pricing.usage import Usage
from dshw.settings import Config, Judging
from tests.support.serving import QuietHandler, serving

ONE_CRITERION = custom("one", [Criterion("overall", "Overall", "Which is better?")])
USAGE = Usage(input=100, cache_read=20, output=10)


def block(prompt, name):
    match = re.search(rf"(?s)<<<{name}:(\w+)>>>\n(.*)\n<<<END_{name}:\1>>>", prompt)
    return match and match[2]


def shown(prompt):
    return block(prompt, "CANDIDATE_A"), block(prompt, "CANDIDATE_B")


def tagged(first, second, before="Reasons."):
    return f"{before}\n<score_A> {first} </score_A>\n<score_B> {second} </score_B>"


def by_quality(prompt):
    """B for a text that says GOOD, and P for any other. Progress goes up with each checkpoint."""
    if tags := re.findall(r"<(c\d+)> LETTER", prompt):
        return "".join(f"<{tag}> {LETTERS[min(19, 6 * at)]} </{tag}>" for at, tag in enumerate(tags))
    if not block(prompt, "TASK"):
        return "A GOOD draft."
    return tagged(*("B" if "GOOD" in text else "P" for text in shown(prompt)))


def exactly(*qualities):
    """A reply whose logprobs come to exactly these scores."""
    tokens = []
    for slot, quality in zip("AB", qualities, strict=True):
        odds = [Alternative(letter, math.log(p)) for letter, p in (("A", quality), ("T", 1 - quality)) if p]
        tokens += [Token(f"<score_{slot}>", 0), Token(odds[0].token, odds[0].logprob, tuple(odds))]
        tokens.append(Token(f"</score_{slot}>", 0))
    return Reply(text="".join(token.token for token in tokens), tokens=tuple(tokens), usage=USAGE)


class Scripted:
    """`answer(prompt)` gives a text or a whole reply, or raises. It may be a coroutine function."""

    def __init__(self, answer):
        self.answer, self.chats = answer, []

    async def chat(self, chat, on_delta=None, bill=None):
        self.chats.append(chat)
        with metered(bill) as meter:
            said = self.answer(chat.messages[0].text)
            said = await said if asyncio.iscoroutine(said) else said
            reply = said if isinstance(said, Reply) else Reply(text=said, usage=USAGE)
            meter.usage = reply.usage
        return reply


def judge(answer=by_quality, name="judge"):
    return Judge(name, Scripted(answer), "deepseek-flash", "deepseek-official", name)


class NoStore(JudgeStore):
    """For tests of many thousands of verdicts."""

    def save(self, verdict):
        pass

    def lacks_logprobs(self, route, now_ms):
        return True


def settings(**judging):
    return Config(judge=Judging(**judging))


def case_of(*texts, kind=None, task="Do the task.", config=None, **options):
    answers = [Candidate(f"text {at}", text) for at, text in enumerate(texts)]
    kind = kind or ("compare" if len(texts) == 2 else "select")
    return CaseBuilder(config or Config(), JudgeOptions(**options)).answers(kind, task, answers)


async def decided(case, *judges, config=None, store=None, clock=time.time, on_progress=None):
    """With no `judges`, those of `config` are asked."""
    config = config or Config()
    with closing(store or JudgeStore()) as store:
        engine = Engine(config, store, clock)
        if judges:
            return await engine.decide(engine.plan(case, judges, Origin()), judges, on_progress)
        async with open_judges(config) as judges:
            return await engine.decide(engine.plan(case, judges, Origin()), judges, on_progress)


def decide(*args, **options):
    return asyncio.run(decided(*args, **options))


@dataclass
class JudgeServer:
    """`answer(prompt)` gives the reply's text. `fault(body)` may give a status and a body in its place."""

    answer: object = by_quality
    fault: object = lambda body: None
    count: object = lambda prompt: 1000  # its tokens
    logprobs: bool = True
    delay_s: float = 0
    url: str = ""
    requests: list = field(default_factory=list)  # their bodies, with the key under `key`
    gate: threading.Semaphore | None = None  # each request waits for a release of it

    def settings(self, model="fake"):
        """With the size of its context, since it gives every prompt one count."""
        return {"model": model, "base_url": self.url, "context_tokens": 1_000_000}

    def config(self, extra=""):
        return f"judge: {{models: [{json.dumps(self.settings())}], {extra}}}\n"

    def respond(self, body):
        self.requests.append(body)
        if self.gate:
            self.gate.acquire(timeout=60)
        time.sleep(self.delay_s)
        if fault := self.fault(body):
            return fault
        content = body["messages"][0]["content"]
        text = self.answer(prompt := content if isinstance(content, str) else content[0]["text"])
        choice = {"finish_reason": "stop", "index": 0, "message": {"role": "assistant", "content": text}}
        if self.logprobs and body.get("logprobs"):
            choice["logprobs"] = {"content": list(map(_entry, re.findall(r" ?\w+|\s|\W", text)))}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": self.count(prompt), "completion_tokens": 100}}


def _entry(token):
    """A letter has 80%, and K the rest."""
    odds = [(token, 0.8), (" K", 0.2)] if token.strip() in list(LETTERS) else [(token, 1)]
    alternatives = [{"token": each, "logprob": math.log(chance)} for each, chance in odds]
    return alternatives[0] | {"top_logprobs": alternatives}


@contextmanager
def judge_server(**options):
    fake = JudgeServer(**options)

    class Handler(QuietHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status, answer = fake.respond(body | {"key": self.headers.get("authorization")})
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    with serving(Handler) as server:
        fake.url = f"{server.url}/v1"
        try:
            yield fake
        finally:
            if fake.gate:
                fake.gate.release(1000)
