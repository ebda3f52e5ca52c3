"""Which CUDA suits a driver and a GPU, and the remedy when the installed one does not."""

from glimt.runtime.backends import nvrtc
from glimt.runtime.errors import DeviceError

_OLDEST_GPU = {12: 50, 13: 75}  # compute capabilities: Maxwell and Turing
_OLDEST_DRIVER = {12: 528, 13: 580}
_COMPILER_PACKAGE = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}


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


def compiler_for(driver: tuple[int, int], capability: int, installed: int) -> nvrtc.Compiler:
    """One whose code the driver can load and the GPU can run; of CuPy's CUDA if possible."""
    if driver[0] < installed:
        raise _old_driver(driver, capability, installed, installed)
    unfit = []
    for compiler in nvrtc.compilers(preferred=installed):
        if compiler.version[0] <= driver[0] and capability in compiler.capabilities:
            return compiler
        unfit.append(compiler)
    if not unfit:
        raise DeviceError(
            f"NVRTC, CUDA's compiler, is missing: install glimt with the 'cuda{installed}' extra"
        )
    compiler, gpu = unfit[0], f"the GPU, of compute capability {capability / 10},"
    major = compiler.version[0]
    if major > driver[0]:
        raise _old_driver(driver, capability, major, installed)
    if capability < min(compiler.capabilities):
        remedy = how_to_install(driver, capability, installed)
        raise DeviceError(f"{gpu} is too old for {compiler}: {remedy}")
    if major == best_major(driver, capability):
        remedy = f"pip install --upgrade {_COMPILER_PACKAGE[major]}, and PyTorch if that pins it"
    else:
        remedy = how_to_install(driver, capability, installed)
    raise DeviceError(f"{gpu} is too new for {compiler}: {remedy}")


def _old_driver(
    driver: tuple[int, int], capability: int, needed: int, installed: int
) -> DeviceError:
    remedy = how_to_install(driver, capability, installed)
    if best_major(driver, capability) and capability >= _OLDEST_GPU.get(needed, capability + 1):
        remedy = f"update it to {_OLDEST_DRIVER[needed]} or later, or {remedy}"
    return DeviceError(
        f"the driver, for CUDA {driver[0]}.{driver[1]}, is too old for CUDA {needed}: {remedy}"
    )
