"""A real llama-server with a small real model, as `.ci/install-llama` leaves them."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.support.ports import free_port

CACHE = Path.home() / ".cache" / "dshw-tests"  # read at import, before tests get a home of their own
LLAMA_SERVER = CACHE / "llama" / "bin" / "llama-server"
TEXT_MODEL = CACHE / "models" / "smollm2-135m.gguf"
VISION_MODEL = CACHE / "models" / "smolvlm-256m.gguf"
PROJECTOR = CACHE / "models" / "smolvlm-256m-mmproj.gguf"


def need_llama():
    if not (LLAMA_SERVER.exists() and PROJECTOR.exists()):
        pytest.skip("needs llama-server and its models: run .ci/install-llama")


@contextmanager
def llama_server(*options, model=TEXT_MODEL, context=4096):
    """Yields the address of a server on a free port, once its model has loaded."""
    need_llama()
    port = free_port()
    command = [LLAMA_SERVER, "--offline", "--host", "127.0.0.1", "--port", port, "-m", model, "-c", context]
    command += ["-np", 1, "-t", 1, *options]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 120
            while not _healthy(url):
                assert process.poll() is None, "llama-server ended while loading"
                assert time.monotonic() < deadline, "llama-server did not load"
                time.sleep(0.05)
            yield url
        finally:
            process.kill()


def _healthy(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
