"""Gets an image from a file or a URL. KoboldCpp ignores web addresses, so we download them."""

import asyncio
import base64
import socket
from collections.abc import Awaitable, Callable
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from urllib.parse import unquote

import httpx

from dshw.base.errors import DshwError
from dshw.base.files import read_start
from dshw.base.limits import IMAGE_BYTES
from dshw.base.text import one_line
from dshw.kobold.tasks import Picture
from dshw.llm.http import http_client
from dshw.llm.proxies import proxy_for

Permit = Callable[[str], Awaitable[None]]
"""Called before an address that is not known to be public is contacted, with its URL. It raises to refuse."""

_DOWNLOAD_S = 60
_REDIRECTS = 5


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://", "data:"))


async def from_file(path: Path) -> Picture:
    return Picture(str(path), await asyncio.to_thread(read_start, path, IMAGE_BYTES))


async def from_url(url: str, permit: Permit | None = None) -> Picture:
    """Download an image. Without `permit`, as for a URL that the user typed, any address is allowed."""
    name = one_line(url, 80)
    try:
        if url.lower().startswith("data:"):
            return Picture(name[:30], base64.b64decode("".join(unquote(url.partition(",")[2]).split()), validate=True))
        target = httpx.URL(url)
        for _ in range(_REDIRECTS + 1):
            found = await _get(target, permit)
            if isinstance(found, bytes):
                return Picture(name, found)
            target = found
        why = "too many redirects"
    except httpx.HTTPStatusError as error:
        why = f"HTTP {error.response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError) as error:
        why = one_line(str(error)) or type(error).__name__
    raise DshwError("bad_image_url", "Cannot get {url}: {why}", url=name, why=why)


async def _get(url: httpx.URL, permit: Permit | None) -> bytes | httpx.URL:
    """Return the body, up to just past the size limit, or the URL that it redirects to."""
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("only http, https and data URLs are read")
    host = url.raw_host.decode()
    try:
        addresses = await _resolve(host)
    except socket.gaierror:
        if not proxy_for(url):
            raise
        addresses = []  # on some networks only the proxy can look a name up
    private = not all(map(is_public, addresses))
    if permit and (private or not addresses):
        await permit(str(url))
    proxy = None if private else proxy_for(url)
    # Connect to the address that was checked, since a second look-up could give another.
    pinned, extensions = (url, {}) if proxy else (url.copy_with(host=addresses[0]), {"sni_hostname": host})
    headers = {"host": url.netloc.decode(), "accept-encoding": "identity"}
    async with (
        asyncio.timeout(_DOWNLOAD_S),
        http_client(url, proxy) as client,
        client.stream("GET", pinned, headers=headers, extensions=extensions) as response,
    ):
        if response.has_redirect_location:
            return url.join(response.headers["location"])
        response.raise_for_status()
        data = bytearray()
        async for chunk in response.aiter_raw():
            data += chunk
            if len(data) > IMAGE_BYTES:
                break
        return bytes(data)


async def _resolve(host: str) -> list[str]:
    """Return the addresses of a host, IPv4 first."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in sorted(found, key=lambda entry: entry[0] != socket.AF_INET)]


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    return ((isinstance(parsed, IPv6Address) and parsed.ipv4_mapped) or parsed).is_global
