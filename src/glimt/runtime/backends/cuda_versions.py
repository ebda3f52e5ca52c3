"""Which CUDA suits a driver and a GPU, and the remedy when the installed one does not."""

_OLDEST_GPU = {12: 50, 13: 75}  # compute capabilities: Maxwell and Turing
_OLDEST_DRIVER = {12: 528, 13: 580}


def best_major(driver: tuple[int, int], capability: int) -> int | None:
    fitting = [n for n, oldest in _OLDEST_GPU.items() if n <= driver[0] and oldest <= capability]
    return max(fitting, default=None)


def how_to_install(driver: tuple[int, int], capability: int, installed: int | None = None) -> str:
    """`installed` is the CUDA that the present CuPy was built for."""
    best = best_major(driver, capability)
    if best is None:
        can_update = capability >= min(_OLDEST_GPU.values())
        update = f"update the driver to {min(_OLDEST_DRIVER.values())} or later, or "
        return update * can_update + "install glimt with the 'opencl' extra"
    # CuPy's builds share their files, so one must go before the other comes.
    removal = f"pip uninstall cupy-cuda{installed}x, then " * (installed not in (None, best))
    return f"{removal}install glimt with the 'cuda{best}' extra"
