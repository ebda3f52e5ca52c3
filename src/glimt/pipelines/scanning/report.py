"""`glimt.ScanReport`."""

from dataclasses import dataclass
from pathlib import Path

from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory, TrajectoryErrors
from glimt.spatial.mesh import Mesh
from glimt.util.public import public


@public
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScanReport:
    """What `scan` made. The mesh and the trajectory are in one world.

    Attributes
    ----------
    mesh : Mesh
    trajectory : Trajectory
    is_level : bool
        Whether that world was levelled, so that z is up.
    T_world_source : (4, 4) float64
        To it, from the world of the given poses, or else of the first placed camera.
    fused : int
        How many frames the mesh was made from.
    lost : dict
        Why each frame without a pose has none, by its number.
    errors : TrajectoryErrors or None
        If the recording has a ground truth.
    median_depth : float or None
        In metres, by which to check the depth's unit.
    files : list of pathlib.Path
        Those that were written.
    device : str
    timings : dict
        The seconds spent in each stage.
    """

    mesh: Mesh
    trajectory: Trajectory
    is_level: bool
    T_world_source: Floats
    fused: int
    lost: dict[int, str]
    errors: TrajectoryErrors | None
    median_depth: float | None
    files: list[Path]
    device: str
    timings: dict[str, float]

    def __repr__(self) -> str:
        return f"<glimt.ScanReport: {len(self.mesh.faces):,} faces from {self.fused:,} frames>"
