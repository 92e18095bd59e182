"""Where a model is, and the key that it takes."""

import os
from functools import cached_property
from ipaddress import ip_address

import httpx
from msgspec import Struct

from dshw.llm.errors import ModelError


class Endpoint(Struct, frozen=True, dict=True):
    """A server's address, model and key. `base_url` comes before `/chat/completions`, and a bare host gets `/v1`."""

    base_url: str
    model: str = ""
    key_env: str | None = None  # the variable that holds the key; if it is unset, none is sent

    @cached_property
    def url(self) -> httpx.URL:
        """The checked `base_url`, with no slash at its end."""
        try:
            url = httpx.URL(self.base_url.strip())
        except httpx.InvalidURL:
            url = httpx.URL()
        host = url.host if ":" in url.host or "%" not in url.host else ""  # httpx escapes what no name may hold
        if url.scheme not in ("http", "https") or not host or not 0 < (url.port or 1) < 65536:
            raise ModelError("bad_url", "{url!r} is not an address like http://127.0.0.1:5001.", url=self.base_url)
        return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/v1")

    @property
    def origin(self) -> str:
        """The address without its path or password, as messages show it."""
        return f"{self.url.scheme}://{self.url.netloc.decode()}"

    @property
    def port(self) -> int:
        return self.url.port or (443 if self.url.scheme == "https" else 80)

    @property
    def on_this_machine(self) -> bool:
        try:
            return ip_address(self.url.host).is_loopback
        except ValueError:
            return self.url.host == "localhost"

    @property
    def key(self) -> str | None:
        key = os.environ.get(self.key_env or "", "").strip()
        if not key.isprintable():
            raise ModelError("AUTH", "The key in ${name} has a control character in it.", name=str(self.key_env))
        return key or None
