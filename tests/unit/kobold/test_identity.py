"""What a server said of itself is remembered only for that very server."""

from types import SimpleNamespace

import pytest

from dshw.kobold import api
from dshw.llm.endpoint import Endpoint

pytestmark = pytest.mark.anyio


class Servers:
    """Stands in for the client and the clock, so that two servers can start any time apart."""

    endpoint, key = Endpoint("http://127.0.0.1:1"), None

    def __init__(self):
        self.now, self.request_s, self.requests = 100.0, 0.001, 0

    def start(self, context):
        self.started, self.context = self.now, context
        self.now += 0.01

    async def fetch(self, path, body):
        self.requests += 1
        self.now += self.request_s / 2
        uptime = self.now - self.started
        self.now += self.request_s / 2
        return {
            "/api/extra/version": {"result": "KoboldCpp"},
            "/api/extra/perf": {"uptime": uptime},
            "/api/v1/model": {"result": "tiny"},
            "/api/extra/true_max_context_length": {"value": self.context},
        }[path]


@pytest.mark.parametrize("request_s", [0.001, 2])
async def test_servers_that_started_a_moment_apart_are_told_apart(monkeypatch, request_s):
    servers = Servers()
    monkeypatch.setattr(api, "time", SimpleNamespace(monotonic=lambda: servers.now))
    monkeypatch.setattr(api, "_known", {})
    servers.start(context=512)
    assert (await api.Api(servers).identify()).context == 512
    assert (await api.Api(servers).identify()).context == 512
    assert servers.requests == 5
    servers.start(context=1024)
    servers.request_s = request_s
    assert (await api.Api(servers).identify()).context == 1024
