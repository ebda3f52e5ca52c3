"""The one public exception that glimt defines."""

from glimt.util.public import public


@public
class DeviceError(RuntimeError):
    """A device is missing, unusable or out of memory. The message gives the remedy."""


def out_of_memory(device: object, nbytes: int) -> DeviceError:
    return DeviceError(
        f"{device} cannot allocate {nbytes:,} bytes: free some of its memory, "
        "use a smaller input, or choose another device"
    )


class AllocationLimitError(DeviceError):
    """A device has the memory, but not in one piece."""

    @classmethod
    def of(cls, device: object, nbytes: int, limit: int) -> "AllocationLimitError":
        return cls(
            f"{device} cannot allocate {nbytes:,} bytes of memory in one piece, only {limit:,}: "
            "use a smaller input, or the device 'cpu'"
        )
