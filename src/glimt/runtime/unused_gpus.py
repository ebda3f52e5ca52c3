"""Why a GPU that the machine has was not chosen."""

from glimt.runtime import discovery
from glimt.runtime.backends import adapters, cuda_driver, cuda_versions
from glimt.runtime.device import Device
from glimt.runtime.errors import DeviceError


def unused_gpu(best: Device) -> str | None:
    """A sentence with the remedy, if a GPU that would beat the `best` usable device lies idle.

    It may start NVIDIA's driver, which the library otherwise leaves alone until it is needed.
    """
    if best.name.startswith("cuda") or "NVIDIA" in best.description:
        return None
    makers = adapters.makers()
    found = _of_nvidia(makers) or (_of_others(makers) if best.name == "cpu" else None)
    return found and "the {} is unused: {}".format(*found)


def _of_nvidia(makers: list[str]) -> tuple[str, str] | None:
    try:
        gpu = cuda_driver.gpus()[0]
    except cuda_driver.NoGpuError as error:
        return ("NVIDIA GPU", error.remedy) if "NVIDIA" in makers else None
    except DeviceError as error:
        return "NVIDIA GPU", str(error)
    if discovery.is_installed("cuda"):
        return gpu.name, str(discovery.problem_of("cuda"))
    return gpu.name, cuda_versions.how_to_install(cuda_driver.version(), gpu.capability)


def _of_others(makers: list[str]) -> tuple[str, str] | None:
    for candidate in discovery.candidates_of("opencl"):
        if candidate.is_gpu:
            return candidate.description, str(discovery.problem_of("opencl"))
    if not makers:
        return None
    if discovery.is_installed("opencl"):
        return f"{makers[0]} GPU", f"install {makers[0]}'s OpenCL driver"
    return f"{makers[0]} GPU", "install glimt with the 'opencl' extra"
