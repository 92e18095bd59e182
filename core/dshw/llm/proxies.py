"""Chooses the proxy for an address, from the usual variables or the system's settings.

httpx can read them too, but it raises on values that other programs accept, such as the `[::1]` that the harness adds
to `NO_PROXY`, and it fails over a proxy that the request would not use.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx

from dshw.base.errors import Problem
from dshw.llm.errors import ModelError

_NO_PROXY_ENTRY = re.compile(r"(?:(?P<scheme>\w+)://)?(?:\[(?P<ipv6>.+)\]|(?P<name>[^:]+?))(?::(?P<port>\d+))?/?")


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """Return the proxy for a URL, or None to connect directly. Raises `bad_proxy` if that proxy cannot be used."""
    host = url.host.rstrip(".")
    if _is_local(host):
        return None
    settings = getproxies()
    scheme = next((each for each in (url.scheme, "all") if settings.get(each, "").strip()), None)
    if scheme is None or any(_excludes(entry, url) for entry in re.split(r"[,;\s]+", settings.get("no", "").lower())):
        return None
    if "no" not in settings and proxy_bypass(host):  # the exceptions in the settings of Windows and macOS
        return None
    return _parse(scheme, settings[scheme])


def proxy_problems() -> Iterator[Problem]:
    """Yield a problem for each proxy setting that a remote request would fail on."""
    settings = {scheme: value for scheme, value in getproxies().items() if value.strip()}
    for scheme in sorted({each if each in settings else "all" for each in ("http", "https")} & settings.keys()):
        try:
            _parse(scheme, settings[scheme])
        except ModelError as error:
            yield error.problem


def _parse(scheme: str, written: str) -> httpx.Proxy:
    """Parse a proxy's address. The error names only the variable, since its value may hold a password."""
    address = written.strip().strip("\"'")  # cmd.exe keeps the quotes of `set NAME="value"`
    address = re.sub(r"(?i)^socks://", "socks5://", address if "://" in address else f"http://{address}")
    with suppress(httpx.InvalidURL, ValueError):
        proxy = httpx.Proxy(address)
        if proxy.url.host and 0 < (proxy.url.port or 1) < 65536:
            return proxy
    wording = "${name} is not a proxy's address, like http://127.0.0.1:7890 or socks5://127.0.0.1:1080."
    raise ModelError("bad_proxy", wording, name=f"{scheme.upper()}_PROXY")


def _is_local(host: str) -> bool:
    """Whether the host is this machine, which a proxy would take for its own."""
    if address := _address(host):
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def _excludes(entry: str, url: httpx.URL) -> bool:
    """Whether one entry of `NO_PROXY` covers the URL: `*`, a domain, an address or a network, perhaps with a port."""
    parts = _NO_PROXY_ENTRY.fullmatch(entry)
    if parts and parts["scheme"] not in (None, "all", url.scheme):
        return False
    if parts and parts["port"] and int(parts["port"]) != (url.port or (443 if url.scheme == "https" else 80)):
        return False
    pattern = (parts["ipv6"] or parts["name"]) if parts else entry  # an IPv6 address may come without brackets
    if pattern == "*":
        return True
    if address := _address(url.host):
        with suppress(ValueError):
            return address in ip_network(pattern, strict=False)
        return pattern.endswith(".*") and url.host.startswith(pattern[:-1])  # 192.168.*, as Windows writes it
    domain = pattern.lstrip("*").strip(".")
    return bool(domain) and f".{url.host.rstrip('.')}".endswith(f".{domain}")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
