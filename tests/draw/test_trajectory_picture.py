import numpy as np
import pytest

import glimt
from glimt.draw import trajectory as drawing
from glimt.geometry import poses


def drawn(positions, lost=(), world="camera"):
    placed = np.setdiff1d(np.arange(len(positions) + len(lost)), lost)
    found = poses.from_parts(
        np.tile(np.eye(3), (len(placed), 1, 1)), np.reshape(positions, (-1, 3))
    )
    path = glimt.Trajectory(placed, placed * 1.0, found, placed[:0], np.array(lost, int))
    return drawing.draw_trajectory(path, None, "", world)[: drawing._BOTTOM]


def places(picture, color):
    return np.argwhere((np.abs(np.int16(picture) - color) < 40).all(axis=2))[:, ::-1]


@pytest.mark.parametrize("origin", [0, 5_000_000])
@pytest.mark.parametrize(("world", "rise"), [("level", 1), ("camera", -1)])
def test_both_axes_have_one_scale_and_up_is_up(origin, world, rise):
    panels = np.hsplit(drawn(np.add([[0, 0, 0], [2, 1, 1]], origin), lost=[2], world=world), 2)
    for panel, sign in zip(panels, (1, rise), strict=True):
        start, end = (places(panel, c).mean(axis=0) for c in (drawing._GREEN, drawing._RED))
        across, down = end - start
        assert across > 400
        assert -down / across == pytest.approx(sign / 2, abs=0.01)


def test_a_lost_frame_breaks_the_line():
    line = np.outer([0, 1, 3, 4], (1, 0, 0))
    whole, broken = (len(places(drawn(line, lost), drawing._BLUE)) for lost in ([], [2]))
    assert broken / whole == pytest.approx(0.5, abs=0.05)


def test_no_pose_and_one_pose_can_be_drawn():
    assert not len(places(drawn([], lost=[0]), drawing._GREEN))
    assert len(places(drawn([[1, 2, 3]]), drawing._GREEN))


def test_ticks_are_round():
    assert [label for _, label in drawing._ticks(0.05, 0.3, 0.11)] == ["-0.2", "0", "0.2"]
