"""A stand-in for the KoboldCpp program, faults included. `test_fake.py` holds it to the recordings.

A model is a file of `GGUF` and a JSON object:
    token_s            seconds for each token
    gate               loading goes on until this file exists
    unknown_template   falls back to Alpaca
    old                no usage in streams, and `tokencount` ignores messages
    blind              has a projector, and still drops every image
    stubborn           ignores SIGTERM
    opens_port         also listens on every interface, as the router does, but accepts nothing there

Of the settings, it also follows `genlimit`, `gendefaults`, `adminunloadtimeout`, and `parallelrequests` with `noshift`.

The answer is "I read:" and what was left of the prompt, unless the prompt has one of:
    #say TEXT   #write N (tokens)   #hold (writes until stopped)   #wedge (stops writing)   #die (in mid-answer)
With "#read N" it first computes in silence for N seconds.

Each launch and each POST is noted in the file `calls.jsonl` beside the model.
"""

import argparse
import base64
import itertools
import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TEMPLATE_TOKENS, CAPTION_TOKENS, IMAGE_TOKENS = 9, 9, 142
BODY_BYTES = 32 << 20
RELOAD = 77  # the status with which the serving process asks its manager for another
FLAGS_OFF = "txt2img audio transcribe multiplayer websearch tts embeddings music savedata router guidance mcp"
OUT_OF_TOKENS, END_OF_TEXT, STOP_SEQUENCE = 0, 1, 2


def tokens_of(text):
    return re.findall(r"\s*(?:\w+|[^\w\s])", text)


def leave(status, words):
    print(words, flush=True)
    sys.exit(status)


def read_settings(argv):
    parser = argparse.ArgumentParser()
    for flag in ("--config", "--host", "--model", "--mmproj"):
        parser.add_argument(flag)
    for flag in ("--port", "--contextsize"):
        parser.add_argument(flag, type=int)
    flags = {name: value for name, value in vars(parser.parse_known_args(argv)[0]).items() if value}
    settings = {"contextsize": 16384, "multiuser": 10, "port_param": 5001, "model_param": flags.get("model")}
    if config := flags.get("config"):
        if not Path(config).exists():
            leave(2, "Specified kcpp config file invalid or not found.")
        settings |= json.loads(Path(config).read_text())
    settings |= flags
    if settings["port_param"] != 5001:
        settings["port"] = settings["port_param"]  # even over --port
    return settings


def load_model(settings):
    path = Path(settings["model_param"])
    if not path.exists():
        leave(2, f"Cannot find text model file: {path}")
    if settings.get("mmproj") and not Path(settings["mmproj"]).exists():
        leave(2, f"Cannot find mmproj file: {settings['mmproj']}")
    print(f"Loading Text Model: {path}", flush=True)
    if not path.read_text().startswith("GGUF"):
        leave(3, "Unknown Model, cannot load.")
    try:
        model = json.loads(path.read_text()[4:])
    except ValueError:
        print("llama_model_load: error loading model: model is corrupted or incomplete", flush=True)
        os.kill(os.getpid(), signal.SIGSEGV)
    model |= {"name": "koboldcpp/" + re.sub(r"[^\w.-]", "", path.stem), "calls": path.with_name("calls.jsonl")}
    note(model, "launch", settings | {"pid": os.getpid(), "tmp": os.environ.get("TMPDIR")})
    while "gate" in model and not Path(model["gate"]).exists():
        time.sleep(0.01)
    print("Load Text Model OK: True")
    if model.get("unknown_template"):
        print("Chat template heuristics failed to identify chat completions format. Alpaca will be used.")
    return model


def note(model, path, body):
    if model:
        with model["calls"].open("a") as calls:
            calls.write(json.dumps({"path": path, "body": body}) + "\n")


class Engine:
    """One job at a time, and the counters that describe it."""

    def __init__(self, settings, model):
        self.settings, self.model = settings, model
        self.name = model.get("name", "inactive")
        self.turn, self.waiting, self.running, self.aborted = threading.Lock(), [], None, set()
        self.born = self.last_start = time.time()
        self.logprobs = []
        self.last = {"total_gens": 0, "stop_reason": -1, "last_token_count": 0, "last_input_count": 0, "last_eval": 0.0}

    def version(self):
        return dict.fromkeys(FLAGS_OFF.split(), False) | {
            "result": "KoboldCpp",
            "version": "1.115.1",
            "protected": bool(self.settings.get("password")),
            "llm": bool(self.model),
            "vision": bool(self.settings.get("mmproj")),
            "admin": int(self.settings.get("admin", 0)),
            "jinja": bool(self.settings.get("jinja")),
        }

    def perf(self):
        now = time.time()
        load = {"queue": len(self.waiting), "idle": int(not self.turn.locked())}
        return self.last | load | {"uptime": now - self.born, "idletime": now - self.last_start}

    def abort(self, key):
        if key and key in self.waiting:
            self.aborted.add(key)
            return {"success": "true", "done": "false"}
        if key == self.running or not (key or self.waiting):  # with no key, anybody's job
            self.aborted.add(self.running)
            return {"success": "true", "done": "true"}
        return {"success": "false", "done": "false"}

    def read(self, messages):
        """The prompt's own tokens, and how many the template and the images add."""
        words, added = [], TEMPLATE_TOKENS
        for message in messages:
            content = message["content"]
            for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if part["type"] == "text":
                    words += tokens_of(part["text"].partition("\0")[0])
                    if "\0" in part["text"]:
                        return words, added
                elif (url := part["image_url"]["url"]).startswith("data:"):
                    readable = base64.b64decode(url.partition(",")[2]).startswith((b"\x89PNG", b"\xff\xd8"))
                    seen = readable and self.settings.get("mmproj") and not self.model.get("blind")
                    added += CAPTION_TOKENS + (IMAGE_TOKENS if seen else 0)
        return words, added

    def script(self, prompt):
        if seconds := re.search(r"#read (\d+)", prompt):
            while time.time() < self.last_start + int(seconds[1]):
                pass
        if "#say" in prompt:
            yield from tokens_of(prompt.partition("#say")[2].strip())
        elif count := re.search(r"#write (\d+)", prompt):
            yield from itertools.repeat(" word", int(count[1]))
        elif re.search("#(hold|wedge|die)", prompt):
            yield "So"
            if "#die" in prompt:
                os.kill(os.getpid(), signal.SIGKILL)
            while True:
                time.sleep(1e6 if "#wedge" in prompt else 0.05)
                yield " on"
        else:
            yield from tokens_of(f"I read: {prompt.strip()}")[:40]

    def logprobs_of(self, body, pieces):
        """A job that ran in parallel gets those of the last one that did not."""
        parallel = self.settings.get("parallelrequests", 1) > 1 and self.settings.get("noshift")
        if not parallel or body.get("grammar") or body.get("grammar_retain_state"):
            self.logprobs = [{"token": piece, "logprob": -0.5, "top_logprobs": []} for piece in pieces]
        return {"content": self.logprobs} if body.get("logprobs") else None

    def generate(self, body, key, send):
        """Returns the finish reason and the two counts. `send` is false once a streaming client has hung up."""
        context = self.settings["contextsize"]
        most = json.loads(self.settings.get("gendefaults") or "{}").get("max_length", body.get("max_tokens", 2048))
        most = min(most, self.settings.get("genlimit") or most, round(context * 0.8))
        words, added = self.read(body.get("messages", []))
        read = min(len(words) + added, context - most)
        self.last_start, written, reason = time.time(), 0, END_OF_TEXT
        self.last |= {"total_gens": self.last["total_gens"] + 1, "stop_reason": OUT_OF_TOKENS}
        for token in self.script("".join(words[len(words) + added - read :])):
            if written >= most or key in self.aborted:
                reason = OUT_OF_TOKENS
                break
            written += 1
            time.sleep(max(0, self.last_start + written * self.model.get("token_s", 0) - time.time()))
            print(f"\rGenerating ({written} / {most} tokens)", end="")
            if any(stop in token for stop in body.get("stop", [])):
                reason = STOP_SEQUENCE
                break
            if not send(token):
                self.aborted.add(key)
        each_ms = (time.time() - self.last_start) * 1000 / max(1, written)
        self.last |= {
            "stop_reason": reason,
            "last_token_count": written,
            "last_input_count": read,
            "last_eval": each_ms,
        }
        return "stop" if reason == END_OF_TEXT else "length", read, written


class Handler(BaseHTTPRequestHandler):
    engine: Engine

    def log_message(self, *_):
        pass

    def reply(self, body, status=200):
        self.send_response(status)
        self.send_header("content-type", "text/html" if isinstance(body, str) else "application/json")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def refuse(self, status, kind, words):
        self.reply({"detail": {"msg": words, "type": kind}}, status)

    def knows(self, name):
        password = self.engine.settings.get(name)
        return not password or self.headers.get("authorization", "").strip() == f"Bearer {password}"

    def choices(self):
        if not (self.engine.settings.get("admin") and self.knows("adminpassword")):
            return []
        found = sorted(
            path.name for path in Path(self.engine.settings["admindir"]).iterdir() if path.suffix in (".kcpps", ".gguf")
        )
        return [*found, "initial_model", "unload_model"]

    def do_GET(self):
        engine = self.engine
        answers = {
            "/api/extra/version": engine.version,
            "/api/extra/perf": engine.perf,
            "/api/extra/true_max_context_length": lambda: {"value": engine.settings["contextsize"]},
            "/api/v1/model": lambda: {"result": engine.name if self.knows("password") else "koboldcpp/protected-model"},
            "/v1/models": lambda: {"object": "list", "data": [{"id": engine.name}]},
            "/ping": lambda: {"status": "healthy"},
            "/api/admin/list_options": self.choices,
        }
        if self.path in answers:
            self.reply(answers[self.path]())
        else:
            self.reply("Error: KoboldCpp HTTP Server is running, but this endpoint does not exist.", 404)

    def do_POST(self):
        engine, size = self.engine, int(self.headers["content-length"])
        if size > BODY_BYTES:
            return None
        try:
            body = json.loads(self.rfile.read(size))
        except ValueError:
            return self.refuse(500, "bad_input", "Error parsing input.")
        note(engine.model, self.path, body)
        if self.path == "/api/admin/reload_config":
            return self.reload(body["filename"])
        if not self.knows("password"):
            return self.refuse(401, "unauthorized", "Authentication key is missing or invalid.")
        if self.path == "/api/extra/abort":
            return self.reply(engine.abort(body.get("genkey")))
        if self.path != "/api/extra/tokencount":
            return self.chat(body)
        if "messages" in body and not engine.model.get("old"):
            return self.reply({"value": len(engine.read(body["messages"])[0]) + TEMPLATE_TOKENS})
        return self.reply(
            {"value": len(tokens_of(body.get("prompt", "").partition("\0")[0])) + 1 if engine.model else 0}
        )

    def reload(self, choice):
        self.reply({"success": choice in self.choices()})
        if choice in self.choices():
            Path(self.engine.settings["admindir"], "next").write_text(choice)
            threading.Timer(0.3, os._exit, [RELOAD]).start()  # the old model answers until then

    def chat(self, body):
        engine, key, pieces = self.engine, body.get("genkey") or os.urandom(4).hex(), []
        engine.read(body.get("messages", []))  # a part with no type closes the connection
        if engine.turn.locked() + len(engine.waiting) >= engine.settings["multiuser"]:
            return self.refuse(503, "service_unavailable", "Server is busy; please try again later.")
        print(f"\nInput: {json.dumps(body)[:2000]}", flush=True)
        engine.waiting.append(key)
        with engine.turn:
            engine.running = key
            engine.waiting.remove(key)
            if body.get("stream"):
                self.send_response(200)
                self.send_header("content-type", "text/event-stream")
                self.end_headers()
            if not engine.model or key in engine.aborted:
                finish, read, written = "length" if engine.model else "error", 0, 0
            else:
                send = self.send_piece if body.get("stream") else lambda token: True
                finish, read, written = engine.generate(body, key, lambda token: pieces.append(token) or send(token))
            logprobs = engine.logprobs_of(body, pieces)
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        if not body.get("stream"):
            message = {"role": "assistant", "content": "".join(pieces)}
            choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": logprobs}
            return self.reply({"model": engine.name, "usage": usage, "choices": [choice]})
        if logprobs:
            self.send_event(json.dumps({"model": engine.name, "choices": [{"delta": {}, "logprobs": logprobs}]}))
        self.send_piece("", finish)
        if body.get("stream_options") and not engine.model.get("old"):
            self.send_event(json.dumps({"model": engine.name, "choices": [], "usage": usage}))
        return self.send_event("[DONE]")

    def send_piece(self, text, finish=None):
        choice = {"index": 0, "finish_reason": finish, "delta": {"role": "assistant", "content": text}}
        return self.send_event(json.dumps({"model": self.engine.name, "choices": [choice]}))

    def send_event(self, data):
        if select.select([self.connection], [], [], 0)[0]:  # the client has hung up
            return False
        self.wfile.write(f"data: {data}\n\n".encode())
        return True


class Listener(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass


def serve(settings):
    print(f"Namespace({', '.join(f'{name}={value!r}' for name, value in settings.items())})", flush=True)
    model = {} if settings.get("nomodel") else load_model(settings)
    if model.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if model.get("opens_port"):
        model["port"] = socket.create_server(("", 0))
    Handler.engine = Engine(settings, model)
    print(f"Please connect to custom endpoint at http://{settings['host']}:{settings['port']}", flush=True)
    try:
        listener = Listener((settings["host"], settings["port"]), Handler)
    except OSError:
        sys.exit(0)
    if model and settings.get("adminunloadtimeout"):
        threading.Thread(target=unload_when_idle, args=[Handler.engine], daemon=True).start()
    listener.serve_forever()


def unload_when_idle(engine):
    """A file `idle` in the admin folder stands for the time having passed."""
    idle = Path(engine.settings["admindir"], "idle")
    while not idle.exists() and time.time() < engine.last_start + engine.settings["adminunloadtimeout"]:
        time.sleep(0.05)
    idle.unlink(missing_ok=True)
    Path(engine.settings["admindir"], "next").write_text("unload_model")
    os._exit(RELOAD)


def manage(first):
    """With `admin` the launched process only minds the one that serves, and passes no signal on."""
    settings = first
    while True:
        status = subprocess.call([sys.executable, __file__, "--serve", json.dumps(settings, ensure_ascii=False)])
        if status != RELOAD and settings is first:
            sys.exit(status)
        choice, settings = Path(first["admindir"], "next").read_text(), first
        if status == RELOAD and choice == "unload_model":
            settings = first | {"nomodel": True}
        elif status == RELOAD and choice.endswith(".gguf"):
            settings = first | {"model_param": str(Path(first["admindir"], choice))}
        elif status == RELOAD and choice != "initial_model":
            settings = first | json.loads(Path(first["admindir"], choice).read_text())


def main():
    if sys.argv[1] == "--serve":
        return serve(json.loads(sys.argv[2]))
    print("***\nWelcome to KoboldCpp - Version 1.115.1", flush=True)
    settings = read_settings(sys.argv[1:])
    if not (settings["model_param"] or settings.get("nomodel")):
        leave(2, "Note: In order to use --skiplauncher, you need to specify a model with --model")
    return manage(settings) if settings.get("admin") else serve(settings)


if __name__ == "__main__":
    main()
