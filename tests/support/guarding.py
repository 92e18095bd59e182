"""A decision model that answers by a function, and the harmless commands that the guard is tested with."""

import json
import math
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from string import ascii_uppercase

import dshw
from dshw.guard.rules import rules_path
from dshw.guard.store import DecisionStore
from tests.support.attached import until
from tests.support.scripted_model import Call, Reply
from tests.support.serving import QuietHandler, serving

MARKER_RULES = """
rules:
  - {id: marker-deny, decision: deny, commands: [touch denied], reason: A test rule., instead: Touch another.}
  - {id: marker-ask, decision: ask, commands: [touch asked], reason: A test question.}
"""


def write_rules(text=MARKER_RULES):
    rules_path().parent.mkdir(parents=True, exist_ok=True)
    rules_path().write_text(text)


SKILLS = {
    "pdf-tables": "Extract tables from PDF files into spreadsheets.",
    "video-subtitles": "Download the subtitles of a video.",
    **{f"garden-{plant}": f"Water and prune a {plant}." for plant in ("rose", "fern", "palm", "vine", "oak", "fig")},
}


def write_skills(home):
    for name, description in SKILLS.items():
        (home / "skills" / name).mkdir(parents=True)
        (home / "skills" / name / "SKILL.md").write_text(
            f"---\nname: {name}\ndescription: {description}\n---\nDo it.\n"
        )


def bash(command, **arguments):
    return Call("bash", {"command": command, "description": "A test", **arguments})


def run(harness, *calls):
    """Has the agent make the calls, one a step. Gives the session, and what the agent was told of each."""
    replies = [Reply(calls=(call,)) for call in calls]
    session = harness.start(f"Task {len(harness.model.exchanges)}.", *replies, Reply("Done."))
    results = until(lambda: len(found := harness.results(session)) >= len(calls) and found, "the results")
    until(lambda: dshw.Home(harness.home).trace(session).session.status == "done", "the turn to finish")
    return session, [result.text for result in results]


def decisions(home, session=None, count=0):
    """Waits until at least `count` are stored."""

    def enough():
        with closing(DecisionStore(home)) as store:
            found = store.decisions(session)
        return len(found) >= count and [found]

    return until(enough, f"{count} decisions")[0]


def first_option(state, question, count):
    """The harmless answer to each of the safety questions."""
    return [0, 1] if count == 2 else [1] + [0] * (count - 1)


def answering(**by_word):
    """Questions that hold one of the words get its probabilities, and the others a harmless answer."""

    def answer(state, question, count):
        return next((said for word, said in by_word.items() if word in question), first_option(state, question, count))

    return answer


@dataclass
class DecisionServer:
    """`answer(state, question, number of options)` gives the options' probabilities, or None for rubbish."""

    answer: object = first_option
    status: int = 200
    delay_s: float = 0
    url: str = ""
    requests: list = field(default_factory=list)

    def settings(self, via="typesafe"):
        return {"via": via, "base_url": self.url}

    def system_one(self, body):
        answers = {}
        for name, question in body["questions"].items():
            options = question.get("criteria", ["yes", "no"])
            labels = list(options) if question["type"] == "choice" else list(map(str, range(len(options))))
            if weights := self.answer(body["state"], question["instructions"], len(labels)):
                spread = {"probabilities": dict(zip(labels, weights, strict=True))}
                answers[name] = {"type": question["type"]} | (
                    {"noul": weights[0]} if "criteria" not in question else spread
                )
        return {"model": body["model"], "answers": answers, "usage": {"input_tokens": 1000, "output_tokens": 10}}

    def completion(self, body):
        state, question = (message["content"] for message in body["messages"])
        count = sum(f"\n{letter}. " in question for letter in ascii_uppercase)
        weights = self.answer(state, question, count)
        spelt = dict(zip(ascii_uppercase, weights, strict=False)) if weights else {"Hmm": 0.99, "A": 0.01}
        top = [{"token": token, "logprob": math.log(0.999 * weight)} for token, weight in spelt.items() if weight]
        best = max(top, key=lambda each: each["logprob"])
        choice = {"message": {"content": best["token"]}, "logprobs": {"content": [best | {"top_logprobs": top}]}}
        return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 1}}


@contextmanager
def decision_server(answer=first_option):
    """Speaks the TypeSafe API, and chat completions with logprobs."""
    served = DecisionServer(answer)

    class Handler(QuietHandler):
        def do_POST(self):
            served.requests.append(body := json.loads(self.rfile.read(int(self.headers["content-length"]))))
            time.sleep(served.delay_s)
            reply = {"/v1/systemone": served.system_one, "/v1/chat/completions": served.completion}[self.path](body)
            self.send_response(served.status)
            self.end_headers()
            self.wfile.write(json.dumps(reply if served.status == 200 else {"error": "It is down."}).encode())

    with serving(Handler) as server:
        served.url = server.url
        yield served
