"""Every client behind the proxy settings that people have, and the harness's additions to them."""

import socket

import httpx
import pytest

from dshw.analysis.export import collector as otlp
from dshw.kobold import sources
from dshw.llm.chat import Chat, ChatMessage
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError
from dshw.llm.proxies import proxy_for, proxy_problems
from tests.support.canned import Answer, canned
from tests.support.cli import dshw_json
from tests.support.collector import collector
from tests.support.kobold import refusal
from tests.support.ports import free_port
from tests.support.proxy import proxy, remote, use_proxies

pytestmark = pytest.mark.anyio

HELLO = Answer({"choices": [{"message": {"content": "hello"}, "finish_reason": "stop"}]})
HARNESS_ADDS = "localhost,127.0.0.1,::1,[::1]"
SETUPS = pytest.mark.parametrize(
    ("variables", "protocol"),
    [
        ({"http_proxy": "http://{}", "NO_PROXY": HARNESS_ADDS}, "http"),
        ({"HTTP_PROXY": "{}", "no_proxy": "fc00::/7"}, "http"),
        ({"http_proxy": "http://{}", "ALL_PROXY": "socks4://{}"}, "http"),
        ({"ALL_PROXY": "socks5://{}", "NO_PROXY": HARNESS_ADDS}, "socks"),
        ({"all_proxy": "socks://{}/"}, "socks"),
        ({"http_proxy": ' "socks5h://{}" '}, "socks"),
    ],
)


@pytest.fixture
def via(monkeypatch):
    with proxy() as server:

        def use(**variables):
            use_proxies(monkeypatch, **{name: value.format(server.address) for name, value in variables.items()})
            return server

        yield use


async def ask(url):
    async with Client(Endpoint(url), retries=0) as client:
        return (await client.chat(Chat((ChatMessage("user", "Hi"),)))).text


@SETUPS
async def test_a_remote_model_is_reached_through_the_proxy_and_a_local_one_is_not(via, variables, protocol):
    seen = via(**variables).asked
    with canned(HELLO) as server:
        assert [await ask(remote(server.url)), await ask(server.url)] == ["hello"] * 2
    assert seen == [(protocol, "server.test")]


@SETUPS
def test_a_collector_is_reached_through_the_proxy(via, variables, protocol):
    seen = via(**variables).asked
    with collector() as server, otlp.Collector(remote(server.url)) as to:
        to.check()
    assert (seen, len(server.requests)) == ([(protocol, "server.test")], 1)


async def test_an_image_whose_host_only_the_proxy_can_look_up_needs_approval(via, monkeypatch):
    async def unknown(host):
        raise socket.gaierror("Name or service not known")

    async def permit(url):
        approved.append(url)

    approved, seen = [], via(all_proxy="socks://{}").asked
    monkeypatch.setattr(sources, "_resolve", unknown)
    with canned(Answer(b"picture")) as server:
        assert (await sources.from_url(remote(server.url), permit)).data == b"picture"
    assert (approved, seen) == ([remote(server.url)], [("socks", "server.test")])


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        *(("", f"http://{host}:1", True) for host in ("127.8.0.1", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0")),
        *(("", f"http://{host}:1", True) for host in ("LOCALHOST", "localhost.", "app.localhost")),
        ("", "http://localhost.a.test", False),
        ("x.test, *", "https://a.test", True),
        *((entry, "https://api.a.test", True) for entry in ("a.test", ".a.test", "*.A.test", "x;a.test", "a.test:443")),
        *((entry, "https://api.a.test", False) for entry in ("pi.a.test", "a.test:80", "http://a.test", ".", "[", "")),
        *((entry, "http://10.1.2.3:8", True) for entry in ("10.0.0.0/8", "10.1.2.3", "10.1.2.3:8", "10.1.*")),
        *((entry, "http://10.1.2.3:8", False) for entry in ("10.0.0.0/16", "2.3", "fc00::/7", "10.1.2.3/99")),
        *((entry, "http://[fd00::5]:8", True) for entry in ("fc00::/7", "fd00::5", "[fd00:0::5]", "[fd00::5]:8")),
    ],
)
def test_which_addresses_are_reached_directly(monkeypatch, no_proxy, url, direct):
    use_proxies(monkeypatch, all_proxy="proxy.test:1", no_proxy=no_proxy)
    assert (proxy_for(httpx.URL(url)) is None) == direct


@pytest.mark.parametrize(
    "value", ["socks4://me:hunter2@a.test", "http://me:hunter2@a.test:x", "http://", "a.test:99999"]
)
async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, value):
    use_proxies(monkeypatch, http_proxy=value)
    error = await refusal(ask("http://server.test"))
    assert (error.code, "$HTTP_PROXY" in str(error), "hunter2" in str(error)) == ("bad_proxy", True, False)
    assert list(proxy_problems()) == [error.problem]
    with canned(HELLO) as server:
        assert await ask(server.url) == "hello"


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("server_scheme", ["http", "https"])
async def test_a_dead_server_is_told_from_a_dead_proxy(via, scheme, server_scheme):
    dead = f"{server_scheme}://server.test:{free_port()}"
    via(all_proxy=scheme + "://{}")
    assert (await refusal(ask(dead))).code == "SERVER_NOT_RUNNING"
    via(all_proxy=f"{scheme}://me:hunter2@127.0.0.1:{(port := free_port())}")
    error = await refusal(ask(dead))
    assert (error.code, error.may_be_billed) == ("proxy_failed", False)
    assert f"through the proxy {scheme}://127.0.0.1:{port}:" in str(error)


@pytest.mark.parametrize(
    ("scheme", "says"),
    [
        ("socks5", b"HTTP/1.1 400 Bad Request\r\n\r\n"),
        ("socks5", b""),
        ("http", b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n"),
    ],
)
async def test_a_proxy_of_another_kind_or_one_that_wants_a_password(via, scheme, says):
    via(all_proxy=scheme + "://{}").garbage = says
    assert (await refusal(ask("http://server.test"))).code == "proxy_failed"


def test_a_silent_socks_proxy_does_not_hold_up_an_export(monkeypatch):
    monkeypatch.setattr(otlp, "_TIMEOUT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use_proxies(monkeypatch, all_proxy=f"socks5://127.0.0.1:{silent.getsockname()[1]}")
        with otlp.Collector("http://server.test") as to, pytest.raises(otlp.UnreachableError, match="the proxy"):
            to.check()


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        (Answer(b"<title>502 - KoboldCpp</title>", 502), "loading"),
        (Answer({"error": {"message": "Loading model"}}, 503), "loading"),
        (Answer(b"<title>Bad Gateway</title>", 502), "stopped"),
        (Answer(b"<title>The requested URL could not be retrieved</title>", 503), "stopped"),
    ],
)
def test_a_proxys_error_page_is_not_a_model_that_is_loading(via, answer, state):
    via(http_proxy="{}")
    with canned(answer) as server:
        assert dshw_json("kobold", "status", "--base-url", remote(server.url))["state"] == state


def test_a_gateway_in_front_of_a_dead_server_is_not_loading_either():
    with canned(Answer(b"<title>Bad Gateway</title>", 502)) as server:
        assert dshw_json("kobold", "status", "--base-url", server.url)["state"] == "failed"


def test_missing_certificates_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(ModelError, match="SSL_CERT_FILE"):
        Client(Endpoint("https://server.test"))
