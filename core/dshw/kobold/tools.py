"""The `koboldcpp_*` tools, which hand work to the local model. Names and parameters follow dsh-koboldcpp."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.extension.tools import Arguments, Tool, ToolCall
from dshw.settings import Config

_BATCH_ITEMS = 200
_BATCH_S = 3600
_MARGIN_S = 60

_RUN = """\
Ask a small model on the user's own machine. It costs nothing and suits simple, repetitive text work: \
translating, classifying, extracting, reformatting. It sees only what you send, and has no tools. \
Check its answer before you rely on it."""
_VISION = """\
Have a model on the user's own machine look at images, also when you cannot see them yourself. \
Modes: analyze (a full description), ocr (the exact text), compare (2 to 4 images). \
With no paths or URLs it takes the images last pasted into this conversation. \
Pass on what it reports as it is, doubts included, and add no details of your own."""
_BATCH = """\
Run one prompt over many texts, text files or image files on the user's local model. Files are read for you. \
Each item gets a result or an error. If the call is interrupted or some items fail, \
repeat it unchanged: finished items are not run again."""


class Sampled(Arguments, frozen=True, kw_only=True):
    temperature: Annotated[float, Meta(ge=0, le=2, description="Lower is more exact.")] | None = None
    max_tokens: Annotated[int, Meta(ge=1, description="The longest answer.")] | None = None
    stop: Annotated[tuple[str, ...], Meta(description="Texts at which the answer ends.")] = ()


class Run(Sampled, frozen=True, kw_only=True):
    prompt: Annotated[str, Meta(description="The whole task, with all the text that it needs.")]
    system: str | None = None


class Vision(Sampled, frozen=True, kw_only=True):
    mode: Literal["analyze", "ocr", "compare"] = "analyze"
    prompt: Annotated[str | None, Meta(description="Your own question, in place of the mode's.")] = None
    image_paths: Annotated[tuple[str, ...], Meta(description="PNG, JPEG, WebP, GIF or BMP files.")] = ()
    image_urls: Annotated[tuple[str, ...], Meta(description="http, https or data URLs.")] = ()


class Many(Sampled, frozen=True, kw_only=True):
    prompt: Annotated[str, Meta(description="Each text follows it, or takes the place of {input} in it.")]
    system: str | None = None
    inputs: Annotated[tuple[str, ...], Meta(max_length=_BATCH_ITEMS)] = ()
    paths: Annotated[tuple[str, ...], Meta(max_length=_BATCH_ITEMS)] = ()


async def _run(asked: Run | Vision | Many, call: ToolCall) -> object:
    from dshw.kobold.tool_handlers import delegate

    return await delegate(asked, call)


def agent_tools(config: Config) -> list[Tool[Any]]:
    if not config.kobold.configured:
        return []
    one_job_s = config.kobold.start_timeout_s + config.kobold.timeout_s + _MARGIN_S
    return [
        Tool("koboldcpp_run", _RUN, Run, _run, one_job_s),
        Tool("koboldcpp_vision", _VISION, Vision, _run, one_job_s),
        Tool("koboldcpp_batch", _BATCH, Many, _run, one_job_s + _BATCH_S),
    ]
