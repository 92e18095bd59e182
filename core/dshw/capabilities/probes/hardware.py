"""Processor, memory, disks and graphics cards. Collecting a system's report is kept apart from parsing it."""

import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dshw.base import jsontext
from dshw.capabilities.entry import Capability
from dshw.capabilities.probes.foreign import mapping, records, text
from dshw.capabilities.probes.probe import Source, output_of

_GIB = 1 << 30
_DAY_S = 86_400
_VIRTUAL = re.compile(
    r"virtual|virtio|vmware|hyper-v|qxl|cirrus|bochs|parallels|basic (?:display|render)|remote display|indirect|idd"
    r"|parsec|oray|todesk|gameviewer|displaylink|mirror|aspeed|matrox|red hat|amazon|vendor 1234|虚拟|基本显示",
    re.I,
)
_GPU_MAKERS = {"10de": "NVIDIA", "1002": "AMD", "8086": "Intel", "1ed5": "Moore Threads"}  # by PCI vendor id
_POWERSHELL = (
    "[Console]::OutputEncoding = [Text.Encoding]::UTF8; ConvertTo-Json @{"
    "cpu = @(Get-CimInstance Win32_Processor | Select-Object Name); "
    "gpu = @(Get-CimInstance Win32_VideoController | Select-Object Name, PNPDeviceID)}"
)


class Chips(NamedTuple):
    cpu: str
    gpus: list[str]  # each a name, perhaps followed by its memory


def sources() -> Iterator[Source]:
    today = str(int(time.time() // _DAY_S))
    yield Source("chips", today, _chips)
    yield Source("storage", today, _storage)


def parse_linux(cpuinfo: str, pci_vendors: list[str], lspci: str, nvidia_smi: str) -> Chips:
    """Parse Linux's reports. `pci_vendors` has the id of each display adapter's maker, for when there is no lspci."""
    cpu = re.search(r"(?m)^(?:model name|Model|Hardware)\s*: (.+)", cpuinfo)
    listed = re.findall(r'(?m)^\S+ "(?:VGA|3D|Display)[^"]*" "([^"]*)" "([^"]*)"', lspci)
    gpus = list(map(" ".join, listed)) or [f"{_GPU_MAKERS[id]} GPU" for id in pci_vendors if id in _GPU_MAKERS]
    if nvidia := [line.strip() for line in nvidia_smi.splitlines() if line.strip()]:  # the only sign of one under WSL
        gpus = nvidia + [gpu for gpu in gpus if "NVIDIA" not in gpu]
    return Chips(cpu[1] if cpu else "", _real(gpus))


def parse_macos(profile: str) -> Chips:
    report = mapping(jsontext.loads(profile or "{}"))
    cpus = [text(each, "chip_type", "cpu_type") for each in records(report.get("SPHardwareDataType"))]
    gpus = [text(each, "sppci_model") for each in records(report.get("SPDisplaysDataType"))]
    return Chips("".join(cpus[:1]), _real(gpus))


def parse_windows(cim: str) -> Chips:
    report = mapping(jsontext.loads(cim or "{}"))
    cpus = [text(each, "Name") for each in records(report.get("cpu"))]
    on_a_bus = [each for each in records(report.get("gpu")) if text(each, "PNPDeviceID").startswith(("PCI", "ACPI"))]
    return Chips("".join(cpus[:1]), _real([text(each, "Name") for each in on_a_bus]))


def _real(adapters: list[str]) -> list[str]:
    return [name for name in adapters if name and not _VIRTUAL.search(name)]


def _collect() -> Chips:
    if sys.platform == "win32":
        return parse_windows(output_of("powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL))
    if sys.platform == "darwin":
        return parse_macos(output_of("system_profiler", "-json", "SPHardwareDataType", "SPDisplaysDataType"))
    classes = Path("/sys/bus/pci/devices").glob("*/class")
    vendors = [file.with_name("vendor").read_text()[2:6] for file in classes if file.read_text().startswith("0x03")]
    nvidia = output_of("nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader")
    return parse_linux(Path("/proc/cpuinfo").read_text(), vendors, output_of("lspci", "-mm"), nvidia)


def _chips() -> Iterator[Capability]:
    import psutil  # noqa: PLC0415 (slow to import)

    chips = _collect()
    yield _entry(chips.cpu or "CPU", f"The processor (CPU), with {psutil.cpu_count()} logical cores.")
    for number, gpu in enumerate(chips.gpus):
        name, *memory = re.split(r", (?=\d+ MiB)", gpu)
        uses = "Accelerates local models, training, transcription and rendering"
        card = " with ".join(["A graphics card (GPU)", *memory])
        about = f"{card}. {uses} by CUDA." if "NVIDIA" in name else f"{card}. {uses}."
        yield _entry(name, about, key=str(number or ""), triggers=("GPU",))


def _storage() -> Iterator[Capability]:
    """Yield the memory and the disks. Free space is left out, or every scan would report a change."""
    import psutil  # noqa: PLC0415 (slow to import)

    yield _entry("RAM", f"{psutil.virtual_memory().total / _GIB:.0f} GiB of memory.")
    for disk in {disk.device: disk for disk in reversed(psutil.disk_partitions())}.values():
        is_fixed = disk.fstype not in ("", "squashfs") and not re.search("cdrom|removable|dontbrowse", disk.opts)
        if is_fixed and Path(disk.mountpoint).is_dir():
            size = psutil.disk_usage(disk.mountpoint).total / _GIB
            yield _entry(f"Disk {disk.mountpoint}", f"{size:.0f} GiB of {disk.fstype} storage.")


def _entry(name: str, description: str, key: str = "", triggers: tuple[str, ...] = ()) -> Capability:
    return Capability(type="hardware", name=" ".join(name.split()), description=description, key=key, triggers=triggers)
