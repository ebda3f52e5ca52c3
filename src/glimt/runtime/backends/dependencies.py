"""Which launches of a recorded sequence must wait for which.

A kernel's signature says how it uses each array: `const` reads, `UNORDERED` adds to it by atomics
in any order, and anything else writes. Two launches may overlap unless they use the same bytes in
different ways, or both write them.
"""

from collections.abc import Sequence

from glimt.runtime.base_array import BaseArray
from glimt.runtime.device import Buffer, Dispatch

# The first byte, the end, the buffer if it has no address, and the access.
_Use = tuple[int, int, Buffer | None, str]


def direct_dependencies(launches: Sequence[Dispatch]) -> list[list[int]]:
    """For each launch, the earlier ones that it waits for, less those that others imply."""
    uses = [_uses(launch) for launch in launches]
    ancestors: list[set[int]] = []
    direct: list[list[int]] = []
    for index, mine in enumerate(uses):
        ancestors.append(set())
        direct.append([])
        for earlier in reversed(range(index)):
            if earlier not in ancestors[index] and _conflict(mine, uses[earlier]):
                direct[index].append(earlier)
                ancestors[index] |= ancestors[earlier] | {earlier}
    return direct


def on_longest_chain(direct: Sequence[Sequence[int]]) -> list[bool]:
    before = [0] * len(direct)
    after = [0] * len(direct)
    for index, parents in enumerate(direct):
        before[index] = max((before[parent] + 1 for parent in parents), default=0)
    for index in reversed(range(len(direct))):
        for parent in direct[index]:
            after[parent] = max(after[parent], after[index] + 1)
    return [b + a == max(before) for b, a in zip(before, after, strict=True)]


def _uses(launch: Dispatch) -> list[_Use]:
    return [
        (*array.extent(), None if array.buffer.address else array.buffer, parameter.access)
        for array, parameter in zip(launch.arguments, launch.variant.parameters, strict=True)
        if isinstance(array, BaseArray)
    ]


def _conflict(first: list[_Use], second: list[_Use]) -> bool:
    return any(
        buffer is other_buffer and (access != other_access or not access)
        for start, end, buffer, access in first
        for other_start, other_end, other_buffer, other_access in second
        if start < other_end and other_start < end
    )
