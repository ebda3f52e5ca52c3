"""The option --distortion."""

import dataclasses
import re

from glimt.geometry.camera import Camera


def with_distortion(camera: Camera, distortion: str | None) -> Camera:
    if distortion is None:
        return camera
    try:
        terms = tuple(map(float, re.split(r"\s*,\s*|\s+", distortion.strip("[]() "))))
    except ValueError:
        raise ValueError(
            f"--distortion {distortion} must be numbers, such as 0.1,-0.2,0,0"
        ) from None
    return dataclasses.replace(camera, distortion=terms)
