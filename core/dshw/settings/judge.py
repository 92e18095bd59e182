"""The `judge` section of `config.yaml`."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.settings.section import Section, SettingError, Variable


class JudgeModel(Section, frozen=True):
    """One judge's model, and how to reach it."""

    via: Literal["api", "local", "session"] = "api"
    """`api` is an OpenAI-compatible server. `local` is the model under `kobold`, started when needed. `session` is the
    agent's own model, which needs no key and serves only the agent's tools and steering.
    """

    model: str | None = None
    """The model's name. At DeepSeek it is `deepseek-flash` unless you set it. With another `base_url` there is no
    default.
    """

    base_url: str | None = None
    """The server's address. Without it, the server is DeepSeek's."""

    key_env: Variable | None = None
    """The environment variable that holds the key. Without it, DeepSeek's own host gets `DEEPSEEK_API_KEY`, and any
    other gets no key.
    """

    effort: Literal["none", "low", "high", "max"] | None = None  # not `off`, which YAML reads as false
    """How much the model thinks. Without it, the server decides."""

    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.2
    """The sampling temperature."""

    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    """The longest reply. Without it, the server decides, except that DeepSeek, whose thinking counts towards it, gets
    65536.
    """

    context_tokens: Annotated[int, Meta(ge=1)] | None = None
    """The size of the model's context. It is needed only if the server reports no token counts, since an answer then
    counts only if the prompt is short or fits this size.
    Example: `131072`
    """

    extra: dict[str, Any] = {}
    """Further fields for each request. A null removes a field: `{grammar: null}` frees a small local model from the
    grammar that makes it write its scores.
    """

    def __post_init__(self) -> None:
        if self.via != "api" and (self.base_url or self.key_env or self.model):
            raise SettingError("bad_config", "a judge via {via} takes no model, base_url or key_env", via=self.via)


class Judging(Section, frozen=True):
    models: Annotated[tuple[JudgeModel, ...], Meta(max_length=5)] = ()
    """Up to 5 judges. The first is the main one. A weaker judge makes the median worse, not safer.
    Example: `[{model: deepseek-flash}, {model: qwen3-32b, base_url: "http://192.0.2.7:8000/v1", key_env: QWEN_API_KEY},
    {via: local}]`
    """

    criteria: str = "coding"
    """A preset, such as `coding`, `debug`, `research`, `ops` or `writing`, or a Markdown file. A relative path starts
    at the folder of `config.yaml`.
    """

    repeats: Annotated[int, Meta(ge=1, le=8)] = 2
    """How many times each question is asked. With 1, the order of the candidates is never swapped."""

    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.65
    """The pass mark. At the default, the grade G passes and H fails."""

    concurrency: Annotated[int, Meta(ge=1, le=64)] = 8
    """The most calls at once in one process. Set 1 for a server with one slot."""

    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] = 300
    """Seconds allowed for each request. A local judge follows the `kobold` settings instead."""

    retries: Annotated[int, Meta(ge=0, le=10)] = 3
    """How often a failed request is tried again. A local judge follows the `kobold` settings instead."""

    evidence_chars: Annotated[int, Meta(ge=3_000)] = 60_000
    """The characters of evidence that the candidates or steps share, with at most a third for one."""

    session_chars: Annotated[int, Meta(ge=3_000)] = 200_000
    """The characters of evidence for one session, and half of it for each of several. For a small context, lower both
    this and `evidence_chars`.
    """

    cache: bool = True
    """Reuse the replies to questions that were asked before."""
