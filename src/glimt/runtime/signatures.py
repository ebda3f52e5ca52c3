"""Telling editors and type checkers that a result comes back as the input came."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, cast, overload

from numpy.typing import NDArray

from glimt.runtime.array import Array

P = ParamSpec("P")


class ArrayFunction(Protocol[P]):
    @overload
    def __call__(self, image: NDArray[Any], *args: P.args, **kwargs: P.kwargs) -> NDArray[Any]: ...
    @overload
    def __call__(self, image: Array, *args: P.args, **kwargs: P.kwargs) -> Array: ...
    @overload  # another library's array may be on the host or on a device
    def __call__(self, image: object, *args: P.args, **kwargs: P.kwargs) -> Any: ...
    @overload  # the first parameter may have another name
    def __call__(self, **kwargs: Any) -> Any: ...


def like_input(function: Callable[Concatenate[Any, P], Any]) -> ArrayFunction[P]:
    """Gives a function those overloads, and changes nothing at run time."""
    return cast(ArrayFunction[P], function)
