"""Who made this machine's GPUs, as the operating system tells without their drivers."""

import ctypes
import itertools
import re
import sys
from contextlib import suppress
from pathlib import Path

PCI_DEVICES = Path("/sys/bus/pci/devices")
_DISPLAY_CLASS = "0x03"
# By vendor ID. Others make a server's or a virtual machine's screen, which cannot compute.
_MAKERS = {"10de": "NVIDIA", "1002": "AMD", "8086": "Intel", "qcom": "Qualcomm"}


def makers() -> list[str]:
    """Those of the faster GPUs first."""
    if sys.platform == "darwin":
        return ["Apple"]
    vendors = _windows_vendors() if sys.platform == "win32" else _linux_vendors()
    return [maker for vendor, maker in _MAKERS.items() if vendor in vendors]


def _linux_vendors() -> set[str]:
    vendors = set()
    with suppress(OSError):
        for device in PCI_DEVICES.iterdir():
            if (device / "class").read_text("ascii").startswith(_DISPLAY_CLASS):
                vendors.add((device / "vendor").read_text("ascii").strip().removeprefix("0x"))
    return vendors


class _DisplayDevice(ctypes.Structure):
    """Windows's DISPLAY_DEVICEW."""

    _fields_ = (
        ("size", ctypes.c_uint32),
        ("name", ctypes.c_wchar * 32),
        ("description", ctypes.c_wchar * 128),
        ("state", ctypes.c_uint32),
        ("identifier", ctypes.c_wchar * 128),
        ("key", ctypes.c_wchar * 128),
    )


def _windows_vendors() -> set[str]:
    describe = ctypes.CDLL("user32").EnumDisplayDevicesW
    device, vendors = _DisplayDevice(ctypes.sizeof(_DisplayDevice)), set()
    for index in itertools.count():
        if not describe(None, index, ctypes.byref(device), 0):
            break
        vendors.update(re.findall(r"ven_(\w{4})", device.identifier.lower()))
    return vendors
