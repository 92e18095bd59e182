"""Each system's reports, parsed on any system. The samples are written to the tools' documented formats."""

import json
import plistlib

import pytest

from dshw.capabilities.probes import hardware, software

LSPCI = """\
00:02.0 "VGA compatible controller" "Intel Corporation" "UHD Graphics 630" -r02 "Dell" "Device 0869"
00:0f.0 "VGA compatible controller" "VMware" "SVGA II Adapter" "VMware" "SVGA II Adapter"
00:1f.3 "Audio device" "Intel Corporation" "Cannon Lake PCH cAVS" -r10 "Dell" "Device 0869"
01:00.0 "3D controller" "NVIDIA Corporation" "AD107M" -ra1 "Dell" "Device 0869"
"""


@pytest.mark.parametrize(
    ("vendors", "lspci", "nvidia", "gpus"),
    [
        ([], LSPCI, "", ["Intel Corporation UHD Graphics 630", "NVIDIA Corporation AD107M"]),
        ([], LSPCI, "NVIDIA RTX 4060, 8188 MiB\n", ["NVIDIA RTX 4060, 8188 MiB", "Intel Corporation UHD Graphics 630"]),
        (["1002", "1234", "15ad"], "", "", ["AMD GPU"]),
        ([], '00:02.0 "VGA compatible controller" "Red Hat, Inc." "Virtio GPU" "" ""', "", []),
    ],
)
def test_linux(vendors, lspci, nvidia, gpus):
    cpuinfo = "processor\t: 0\nmodel\t\t: 158\nmodel name\t: Intel(R) Core(TM) i7\n"
    assert hardware.parse_linux(cpuinfo, vendors, lspci, nvidia) == ("Intel(R) Core(TM) i7", gpus)


def test_macos():
    displays = [{"sppci_model": "Apple M2"}, {"sppci_model": "Apple Paravirtual device"}]
    report = {"SPHardwareDataType": [{"chip_type": "Apple M2"}], "SPDisplaysDataType": displays}
    assert hardware.parse_macos(json.dumps(report)) == ("Apple M2", ["Apple M2"])
    assert hardware.parse_macos("") == ("", [])


def test_windows():
    adapters = {
        "NVIDIA GeForce RTX 4070": r"PCI\VEN_10DE&DEV_2786",
        "Some Remote Desktop Screen": r"ROOT\DISPLAY\0000",
        "Microsoft 基本显示适配器": r"PCI\VEN_1234&DEV_1111",
        "Microsoft Hyper-V Video": r"VMBUS\{DA0A7802}",
    }
    gpus = [{"Name": name, "PNPDeviceID": id} for name, id in adapters.items()]
    report = json.dumps({"cpu": [{"Name": "AMD Ryzen 7   "}], "gpu": gpus})
    assert hardware.parse_windows(report) == ("AMD Ryzen 7", ["NVIDIA GeForce RTX 4070"])


def test_desktop_files():
    content = "[Desktop Entry]\nName=GIMP\nComment=Edit photos\nKeywords=paint;\n\n[Desktop Action new]\nName=New\n"
    (entry,) = software.parse_desktop_file(content, "/apps/gimp.desktop")
    assert (entry.name, entry.description, entry.triggers) == ("GIMP", "Edit photos", ("paint",))
    assert list(software.parse_desktop_file("[Desktop Entry]\nName=Helper\nNoDisplay=true\n", "x")) == []


@pytest.mark.parametrize("format", [plistlib.FMT_XML, plistlib.FMT_BINARY])
def test_application_bundles(format):
    content = plistlib.dumps({"CFBundleName": "微信", "CFBundleShortVersionString": "4.0"}, fmt=format)
    (entry,) = software.parse_info_plist(content, "/Applications/WeChat.app")
    assert (entry.name, entry.description, entry.version, entry.call) == ("WeChat", "微信", "4.0", 'open -a "WeChat"')
    assert [each.name for each in software.parse_info_plist(content[:70], "/Applications/Cut.app")] == ["Cut"]


def test_uninstall_keys():
    keys = [
        {"DisplayName": "微信", "DisplayVersion": "3.9", "Publisher": "腾讯"},
        {"DisplayName": "Runtime", "SystemComponent": 1},
        {"DisplayName": "Update for Windows (KB5001716)"},
        {"DisplayName": "Patch", "ParentKeyName": "Office"},
        {},
    ]
    assert [(each.name, each.version) for each in software.parse_uninstall_keys(keys)] == [("微信", "3.9")]
