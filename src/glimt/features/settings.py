"""SIFT's options, checked."""

from dataclasses import dataclass

from glimt.primitives import arguments

NORMALIZATIONS = ("l2", "root")


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_features: int | None
    first_octave: int
    layers: int
    sigma: float
    contrast_threshold: float
    edge_threshold: float
    normalization: str

    def __post_init__(self) -> None:
        arguments.choice("normalization", self.normalization, NORMALIZATIONS)
        checked = {
            "first_octave": arguments.integer("first_octave", self.first_octave, -1, 0),
            "layers": arguments.integer("layers", self.layers, 1, 8),
            # Up to here, the blur that starts the next octave fits one pass.
            "sigma": arguments.number("sigma", self.sigma, 0.5, 4.5),
            "contrast_threshold": arguments.number(
                "contrast_threshold", self.contrast_threshold, 0, 1
            ),
            "edge_threshold": arguments.number("edge_threshold", self.edge_threshold, 1, 1e9),
        }
        if self.max_features is not None:
            checked["max_features"] = arguments.integer("max_features", self.max_features, 1)
        for name, value in checked.items():  # as Python numbers, whatever they came as
            object.__setattr__(self, name, value)
