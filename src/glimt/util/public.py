"""Giving a public class its public name."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Named = TypeVar("Named", bound=Callable[..., Any])


def public(named: Named) -> Named:
    """Call a class `glimt.Name`, so that its pickles outlive the module that defines it.

    Every class in `glimt.__all__` needs this, above any other decorator. A function needs it only
    if glimt's own pickles name it.
    """
    # Annotations in quotes are looked up in `__module__`, so they are resolved before it changes.
    with contextlib.suppress(NameError):
        named.__annotations__ = inspect.get_annotations(named, eval_str=True)
    named.__module__ = "glimt"
    return named
