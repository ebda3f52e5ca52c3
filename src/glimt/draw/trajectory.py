"""A camera's path, from above and from behind."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory

# For each kind of world: its axes' names, and each panel's title and two axes.
_WORLDS = {
    "camera": (("x, right", "y, down", "z, ahead"), (("From above", 0, 2), ("From behind", 0, 1))),
    "level": (("x", "y", "z, up"), (("From above", 0, 1), ("From behind", 0, 2))),
    "given": (("x", "y", "z"), (("Along z", 0, 1), ("Along y", 0, 2))),
}


def draw_trajectory(
    trajectory: Trajectory, truth: Floats | None, title: str, world: str = "camera"
) -> NDArray[Any]:
    """`truth` holds every frame's true pose, NaN where unknown. It is drawn rigidly aligned."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    path = np.full((len(trajectory) + len(trajectory.lost), 3), np.nan)  # gaps break the line
    path[trajectory.indices] = trajectory.positions
    before_loss = path[np.setdiff1d(trajectory.lost - 1, [-1, *trajectory.lost])]
    marks = [
        (path, "-", "tab:blue", "estimate"),
        (path[trajectory.keyframes], ".", "tab:blue", "keyframes"),
        (trajectory.positions[:1], "o", "tab:green", "start"),
        (before_loss, "x", "tab:red", "lost after"),
    ]
    errors = None if truth is None else trajectory.errors(truth)
    if truth is not None and errors is not None:
        true_path = poses.apply(poses.inverse(errors.T_truth_world), truth[: len(path), :3, 3])
        marks.insert(0, (true_path, "--", "gray", "ground truth"))

    figure = Figure(figsize=(10, 5), dpi=110, layout="constrained")
    figure.suptitle(title, parse_math=False)
    axes, panels = _WORLDS[world]
    for place, (name, across, down) in enumerate(panels, start=1):
        panel = figure.add_subplot(
            1, 2, place, title=name, xlabel=f"{axes[across]} (m)", ylabel=f"{axes[down]} (m)"
        )
        for points, style, color, label in marks:
            if len(points):
                panel.plot(points[:, across], points[:, down], style, color=color, label=label)
        panel.set_aspect("equal", adjustable="datalim")
        panel.yaxis.set_inverted("down" in axes[down])
        panel.grid(alpha=0.3)
    if len(trajectory):
        figure.axes[0].legend()
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]
