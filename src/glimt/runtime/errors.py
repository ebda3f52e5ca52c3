"""The one exception that glimt defines."""

from glimt.util.public import public


@public
class DeviceError(RuntimeError):
    """A device is missing, unusable or out of memory. The message gives the remedy."""


def out_of_memory(device: object, nbytes: int) -> DeviceError:
    return DeviceError(
        f"{device} cannot allocate {nbytes:,} bytes: free some of its memory, "
        "use a smaller input, or choose another device"
    )
