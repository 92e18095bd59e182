"""Aliases that come with dshw, for well-known entries whose own descriptions lack the words that people use."""

from msgspec.structs import replace

from dshw.capabilities.entry import Capability

_BUNDLED = {
    "akshare": ("A股", "沪深", "股市", "股票行情"),
    "wechat-send-file": ("发我微信", "发送文件到微信", "传到手机"),
    "imagegen-frontend-web": ("文生图", "生图", "AI画图"),
}


def with_bundled_aliases(entry: Capability) -> Capability:
    """Add an entry's bundled aliases to the user's. They are never saved."""
    if not (bundled := _BUNDLED.get(entry.name.lower())):
        return entry
    return replace(entry, marks=entry.marks.with_aliases(bundled))
