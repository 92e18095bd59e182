"""The `kobold` section of `config.yaml`."""

from typing import Annotated, Literal

from msgspec import Meta

from dshw.settings.section import Seconds, Section


class Kobold(Section, frozen=True):
    """The local model's server."""

    base_url: str | None = None
    """Where the server is, or is to listen: `http://127.0.0.1:5001` unless you set it. dshw launches a server only on
    loopback. For one that you start yourself, give only this.
    """

    exe_path: str | None = None
    """The KoboldCpp or `llama-server` program, or its name on `PATH`. Relative paths start at the folder of
    `config.yaml`.
    Example: `~/kobold/koboldcpp`
    """

    kcpps_path: str | None = None
    """Settings saved by KoboldCpp's launcher. Relative paths inside that file start at its folder.
    Example: `~/kobold/qwen.kcpps`
    """

    model_path: str | None = None
    """A model file, for use without a `.kcpps` or in place of the one that it names."""

    mmproj_path: str | None = None
    """The model's vision projector, for use without a `.kcpps` or in place of the one that it names."""

    args: tuple[str, ...] = ()
    """Further arguments for llama-server, each in quotes if it is a number.
    Example: `[--ctx-size, "16384", --gpu-layers, "99"]`
    """

    auto_start: bool = True
    """Let a call launch the server."""

    stop_behavior: Literal["exit", "idle", "never"] = "idle"
    """When a server that dshw launched stops. `exit`: when every harness, workbench and command that used it has ended.
    `idle`: after `idle_stop_minutes`. `never`: only on `dshw kobold stop`.
    """

    idle_stop_minutes: Annotated[float, Meta(gt=0, le=1e6)] = 30
    """Under `idle`, the minutes with no job from any client after which the server stops."""

    password_env: str = "KCPP_PASSWORD"
    """The environment variable that holds the server's password. If it is unset, the password
    in the `.kcpps` is used.
    """

    generate_password: bool = True
    """Give a server that dshw launches a password, if you have set none. `dshw kobold password` prints it. Without one,
    any web page that you open can call the server.
    """

    admin_password_env: str = "KCPP_ADMINPASSWORD"
    """The same for the admin password, which is needed to swap models."""

    model: str = ""
    """The model name to send, for a server that has several."""

    max_tokens: Annotated[int, Meta(ge=1)] = 8192
    """The longest answer when a call names no limit. It is lowered to what fits."""

    start_timeout_s: Seconds = 300
    """Seconds allowed for loading the model."""

    timeout_s: Seconds = 900
    """Seconds allowed for one job, including its time in the queue."""

    stall_s: Seconds = 180
    """Seconds that a job may go with no sign of progress."""

    @property
    def configured(self) -> bool:
        return bool(self.base_url or self.exe_path)
