"""What every command says of its device, without having to ask."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from glimt.cli.common import note, overhearing
from glimt.runtime import discovery
from glimt.runtime.device import Device


class DeviceNotice:
    """Warns once of a GPU that lies idle, and sees to it that the summary names the device."""

    def __init__(self) -> None:
        self._is_named: dict[str, bool] = {}  # for each device that the command has chosen

    @contextmanager
    def listening(self) -> Iterator[None]:
        with discovery.reporting_choices(self._chosen), overhearing(self._said):
            yield

    def finish(self) -> None:
        if not all(self._is_named.values()):
            note(f"Ran on {' and '.join(self._is_named)}")

    def _chosen(self, device: Device, is_by_default: bool) -> None:
        # The first choice tells whether the user named a device. A light call takes `cpu` even
        # beside a GPU that works, so it is the best device that shows whether one lies idle.
        if is_by_default and not self._is_named:
            ending = f" Running on {device}; --device {device} hides this note."
            note_unused_gpu(discovery.best_device(), ending)
        self._is_named.setdefault(device.name, False)

    def _said(self, text: str) -> None:
        for name in re.findall(r'(?:\bon |"device": ")(cpu|cuda:\d+|opencl:\d+)\b', text):
            if name in self._is_named:
                self._is_named[name] = True


def note_unused_gpu(best: Device, ending: str = "") -> None:
    if not best.name.startswith("cuda"):
        from glimt.runtime.unused_gpus import unused_gpu

        if sentence := unused_gpu(best):
            note(f"glimt: note: {sentence}.{ending}")
