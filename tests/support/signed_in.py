"""A signed-in `headless` run with the account, log-delivery, telemetry and web rows on: `python -m … FOLDER`.

Those rows call DeepSeek unless told otherwise, so this runs only in a network namespace that has nothing but loopback.
"""

import json
import socket
import sys
from pathlib import Path

from tests.support.front_ends import Launch, headless
from tests.support.guarding import bash
from tests.support.scripted_model import Call, Reply, ScriptedModel

TOKEN = "made-up-grant-7c1f0b52e9a44d68"


def main(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with ScriptedModel(0) as model:
        account = {"platformOrigin": model.url, "inferenceOrigin": model.url, "allowLoopbackHttp": True}
        rows = [
            *({"id": row, "disabled": False} for row in ("authorization", "credentials")),
            {"id": "deepseek-account", "disabled": False, "config": account},
            {"id": "agent-default-model", "config": {"provider": "deepseek-account", "model": "deepseek-flash"}},
            {"id": "web-deepseek-api", "config": {"baseURL": model.url}},
        ]
        urls = dict.fromkeys(("DEEPSEEK_SEARCH_BASE_URL", "DSH_TELEMETRY_OTLP_URL"), model.url)
        launch = Launch(folder, model, rows=rows, variables=urls | {"DSH_TELEMETRY_DISABLED": ""})
        grant = {"kind": "grant", "payload": {"version": 1, "token": TOKEN, "issuer": model.url}}
        (credentials := launch.home / ".credentials.yaml").touch(0o600)
        credentials.write_text(json.dumps({"version": 1, "records": {"deepseek-account-platform/default": grant}}))
        calls = (Call("web_search", {"queries": ["ferry times"]}), bash("touch denied"), bash("touch fine"))
        model.on("Look it up.", *(Reply(calls=(call,)) for call in calls), Reply("Looked it up."))
        model.titles["Look it up."] = "Ferries"
        ended = headless(launch, "Look it up.")
    print(json.dumps({**ended._asdict(), "requests": [exchange.request for exchange in model.exchanges]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
