"""What every command says of its device, without having to ask."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from glimt.cli.output import note, overhearing
from glimt.runtime import discovery
from glimt.runtime.device import Device
from glimt.runtime.kernel import devices_with_kernels


class DeviceNotice:
    """Warns once of a GPU that lies idle, and sees to it that the summary names the device."""

    def __init__(self) -> None:
        self._is_named: dict[Device, bool] = {}  # for each device that the command has chosen

    @contextmanager
    def listening(self) -> Iterator[None]:
        with discovery.reporting_choices(self._chosen), overhearing(self._said):
            yield

    def finish(self) -> None:
        # One that was chosen may have handed all of its work to `cpu`.
        ran = [d for d, is_named in self._is_named.items() if is_named or d in devices_with_kernels]
        if not all(self._is_named[device] for device in ran):
            note(f"Ran on {' and '.join(map(str, ran))}")

    def _chosen(self, device: Device, is_by_default: bool) -> None:
        # The first choice tells whether the user named a device. A light call takes `cpu` even
        # beside a GPU that works, so it is the best device that shows whether one lies idle.
        if is_by_default and not self._is_named:
            ending = f" Running on {device}; --device {device} hides this note."
            note_unused_gpu(discovery.best_device(), ending)
        self._is_named.setdefault(device, False)

    def _said(self, text: str) -> None:
        names = re.findall(r'(?:\bon |"device": ")(cpu|cuda:\d+|opencl:\d+)\b', text)
        self._is_named.update({device: True for device in self._is_named if device.name in names})


def note_unused_gpu(best: Device, ending: str = "") -> None:
    if not best.name.startswith("cuda"):
        from glimt.runtime.unused_gpus import unused_gpu

        if sentence := unused_gpu(best):
            note(f"glimt: note: {sentence}.{ending}")
