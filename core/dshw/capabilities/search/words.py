"""Cuts text into English words and runs of Chinese, and knows which words say nothing."""

import re
import threading
import unicodedata
from functools import lru_cache

from snowballstemmer.english_stemmer import EnglishStemmer

HAN = "㐀-鿿"
_TOKEN = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+(?:\+\+|#)?")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=[A-Z]{2})")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|t|m|d|re|ve|ll)\b")
_LONGEST_WORD = 40

_ENGLISH_FILLER = """
a about above after again all also am an and another any anything are aren as at be because been before being below
between both but by can cannot could couldn did didn do does doesn doing don down during each either else etc even
ever few for from further get gets getting give go goes got had has have having he hello help her here hers hey hi him
his how however i if in including into is isn it its itself just keep keeps kindly know let like may me might more
most much must my myself need needs no nor not now of off ok okay on once one only onto or other our ours out over own
per please possible provide put quite rather really same see shall she should show so some someone something specific
such sure take tell than thank thanks that the their theirs them then there these they thing things this those through
to too try trying under until up upon us use used using very via want wants was wasn way we were what when where
whether which while who whom whose why will with within without won would you your yours yourself
"""
_CHINESE_FILLER = """
的 了 吗 呢 吧 啊 呀 嘛 把 被 给 让 将 在 是 有 和 与 及 或 并 而 就 都 也 还 又 很 太 最 我 你 他 她 它 这 那 个 些
一 请 帮 想 要 能 会 可 用 对 从 到 为 以 于 里 中 上 下 时 后 前 等 之 其 该 地 得 着 过 来 去 再 先 不 没 好 看 弄
搞 啥 哪 份 张 帮我 帮忙 给我 我们 你们 他们 一下 一个 一些 一份 一张 一篇 一段 一点 这个 那个 这些 那些 这份 这张
这篇 这段 这里 那里 什么 怎么 怎样 怎么样 怎么办 如何 为什么 哪些 哪个 哪里 可以 能否 能不能 可不可以 有没有 是不是
是否 需要 想要 请问 麻烦 谢谢 使用 进行 以及 或者 并且 然后 但是 因为 所以 如果 已经 还是 就是 没有 里面 看看 东西
时候 自己 现在 老是 总是 非常 特别 用于 用来 通过
什么时候 怎么回事 多少 几点 一起 还有 只有 两 几 种 谁 叫 查看 显示 正在 某 某个 所有 全部 整个 已 每个 根据 按 按照
"""
FILLER = frozenset([*_ENGLISH_FILLER.split(), *_CHINESE_FILLER.split()])
GENERIC = frozenset(
    [
        "file",
        "files",
        "text",
        "texts",
        "data",
        "content",
        "contents",
        "tool",
        "tools",
        "文件",
        "文本",
        "文字",
        "数据",
        "内容",
        "工具",
    ]
)
"""Words that nearly any job could have."""

_stemmer, _stemming = EnglishStemmer(), threading.Lock()


def tokens(text: str) -> list[str]:
    """Split text into lower-case tokens, filler included. `readPDF` and `read_pdf` both give two."""
    found = _TOKEN.findall(_HUMP.sub(" ", _CONTRACTION.sub("", unicodedata.normalize("NFKC", text))).casefold())
    return [token for token in found if len(token) <= _LONGEST_WORD or is_chinese(token)]


def is_chinese(token: str) -> bool:
    return "㐀" <= token[0] <= "鿿"


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    with _stemming:  # it keeps its state in itself
        return str(_stemmer.stemWord(word))
