"""A folder with the fake KoboldCpp, a model and a `.kcpps` file, as a user would have them."""

import asyncio
import io
import json
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
from PIL import Image, ImageDraw, ImageFont

from dshw.base.errors import DshwError
from dshw.kobold.server import Server
from dshw.settings.loading import config_path, load_config
from tests.support.attached import until
from tests.support.ports import free_port

FAKE = Path(__file__).with_name("fake_kobold.py")


async def soon(condition):
    return await asyncio.to_thread(until, condition)


async def refusal(work):
    with pytest.raises(DshwError) as caught:
        await work
    return caught.value


def picture(kind="PNG", text="HELLO 42", size=(256, 256)):
    image, buffer = Image.new("RGB", size, "white"), io.BytesIO()
    ImageDraw.Draw(image).text((size[0] / 2, size[1] / 2), text, "black", ImageFont.load_default(44), "mm")
    image.save(buffer, kind)
    return buffer.getvalue()


class Rig:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.exe, self.model, self.kcpps = folder / "koboldcpp", folder / "tiny.gguf", folder / "tiny.kcpps"
        self.projector = folder / "mmproj.gguf"
        folder.mkdir()
        self.exe.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", "-u", str(FAKE)])} "$@"\n')
        self.exe.chmod(0o755)
        self.projector.touch()
        self.set_model()
        self.set_kcpps()
        self._config = config_path()
        self._started = []

    def set_model(self, **behaviour):
        self.model.write_text("GGUF" + json.dumps(behaviour, default=str))

    def set_kcpps(self, **values):
        self.kcpps.write_text(json.dumps({"model_param": self.model, "contextsize": 512} | values, default=str))

    def configure(self, **settings):
        """Writes `config.yaml`. A setting of None is left out."""
        ours = {"base_url": self.url, "exe_path": self.exe, "kcpps_path": self.kcpps}
        self._config.parent.mkdir(exist_ok=True)
        self._config.write_text(json.dumps({"kobold": ours | settings}, default=str))

    def server(self, **settings):
        self.configure(**settings)
        return Server(load_config())

    def start_external(self):
        """As someone else would start it."""
        command = [self.exe, "--config", self.kcpps, "--host", "127.0.0.1", "--port", str(self.port)]
        self._started.append(process := psutil.Popen(command, stdout=subprocess.DEVNULL))
        until(self.perf)
        return process

    def request(self, path, body=None, **options):
        method = "GET" if body is None and not options.get("content") else "POST"
        return httpx.request(method, self.url + path, json=body, trust_env=False, verify=False, timeout=60, **options)

    def perf(self):
        with suppress(httpx.TransportError, ValueError):  # it can end in the middle of a reply
            return self.request("/api/extra/perf").json()
        return None

    def calls(self, path):
        file = self.folder / "calls.jsonl"
        calls = map(json.loads, file.read_text().split("\n")[:-1] if file.exists() else [])
        return [call["body"] for call in calls if call["path"].endswith(path)]

    def processes(self):
        """Every live server and supervisor of this rig, found by its folder and port, not through the product."""
        marks = (str(self.folder), str(self._config.parent / "kobold"), f"dshw.kobold.supervisor 127.0.0.1-{self.port}")
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                line = " ".join(process.cmdline())
                if (FAKE.name in line or "supervisor" in line) and any(mark in line for mark in marks):
                    found.append(process)
        return found

    def close(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        for process in self._started:
            process.wait()
