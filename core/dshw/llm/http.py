"""The one place where HTTP clients are built."""

import ssl

import httpx

from dshw.base.errors import reason
from dshw.llm.errors import ModelError

_CONNECT_S = 10


def http_client(url: httpx.URL, proxy: httpx.Proxy | None) -> httpx.AsyncClient:
    """Build a client for the server at `url`. `proxies.proxy_for` gives the proxy.

    It follows no redirect, and bounds only the time to connect. A request can fail only with `httpx.HTTPError`.
    """
    if proxy and proxy.url.scheme == "https":
        proxy = httpx.Proxy(proxy.url, auth=proxy.auth, ssl_context=_certificates())
    verify = url.scheme == "https" and _certificates()  # loading them takes longer than a local request
    # A local server may close a connection just as it is reused. Only one with TLS is worth that risk.
    limits = httpx.Limits(max_connections=100, max_keepalive_connections=20 if url.scheme == "https" else 0)
    return httpx.AsyncClient(
        transport=_Transport(verify=verify, proxy=proxy, limits=limits), timeout=httpx.Timeout(None, connect=_CONNECT_S)
    )


def _certificates() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        wording = "Cannot load the trusted certificates: {why}. Check $SSL_CERT_FILE."
        raise ModelError("bad_certificates", wording, why=reason(error)) from error


class _Transport(httpx.AsyncHTTPTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return await super().handle_async_request(request)
        except httpx.HTTPError:
            raise
        except Exception as error:  # httpx passes on those of the libraries below it, as for a garbled SOCKS reply
            raise httpx.ConnectError(str(error) or type(error).__name__) from error
