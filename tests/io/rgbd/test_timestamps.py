import warnings
from decimal import Decimal

import numpy as np
import pytest

import glimt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def named(folder, colors, depths):
    """Listing opens no image."""
    for kind, names in (("color", colors), ("depth", depths)):
        (folder / kind).mkdir()
        for name in names:
            (folder / kind / f"{name}.png").touch()
    return folder


def listed(folder, colors, depths):
    for kind, stamps in (("rgb", colors), ("depth", depths)):
        lines = (f"{stamp} {kind}/{stamp}_{n}.png\n" for n, stamp in enumerate(stamps))
        (folder / f"{kind}.txt").write_text("".join(lines))
    return folder


EPOCH = 1_700_000_000 * 10**9
LATE = EPOCH // 1000 + 800_000  # microseconds, shortly before the next second
FORMS = {
    "seconds": lambda ns: f"{(EPOCH + ns) / 1e9:.6f}",
    "milliseconds": lambda ns: (EPOCH + ns) // 10**6,
    "RealSense's": lambda ns: f"{(EPOCH + ns) / 1e6:.3f}",
    "microseconds": lambda ns: (EPOCH + ns) // 10**3,
    "nanoseconds": lambda ns: EPOCH + ns,
    "Windows's file times": lambda ns: 133 * 10**15 + ns // 100,
    "milliseconds since a start": lambda ns: ns // 10**6,
    "microseconds since a start": lambda ns: 2 * 10**9 + ns // 10**3,
    "nanoseconds since a start": lambda ns: 10**12 + ns,
    "nanoseconds without leading zeros": lambda ns: "{}.{}".format(*divmod(EPOCH + ns, 10**9)),
    "decimals without trailing zeros": lambda ns: f"{Decimal(EPOCH + ns) / 10**9}",
}
NAMES = {
    "seconds and nanoseconds": lambda ns: "{}_{:09}".format(*divmod(EPOCH + ns, 10**9)),
    "seconds and a bare count of nanoseconds": lambda ns: "{}_{}".format(
        *divmod(EPOCH + ns, 10**9)
    ),
    "seconds and microseconds": lambda ns: "{}_{:06}".format(*divmod(LATE + ns // 10**3, 10**6)),
    "seconds and milliseconds": lambda ns: "{}-{}".format(
        *divmod(LATE // 1000 + ns // 10**6, 1000)
    ),
    "a date": lambda ns: f"2024-05-12_15-30-{ns // 10**9:02}-{ns // 10**6 % 1000:03}",
    "a size after it": lambda ns: f"cam0_{EPOCH + ns}_640x480",
}


@pytest.mark.parametrize("rate", [30, 90])
@pytest.mark.parametrize(
    ("layout", "form"),
    [*((named, form) for form in FORMS | NAMES), *((listed, form) for form in FORMS)],
)
def test_only_images_of_one_moment_pair(tmp_path, layout, form, rate):
    """Each side drops frames, so that the lists are equally long but not in step."""
    stamp, step = (FORMS | NAMES)[form], 10**9 // rate
    colors = {n: stamp(n * step) for n in range(40) if n not in (5, 21, 39)}
    depths = {n: stamp(n * step + 2_000_000) for n in range(40) if n not in (0, 6, 30)}
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        sequence = glimt.read_rgbd(layout(tmp_path, colors.values(), depths.values()))
    assert "3 of 37 colour images have no depth" in str(notes[-1].message)
    both = sorted(colors.keys() & depths.keys())
    for n, files in zip(both, sequence.files, strict=True):
        assert files.color.name.startswith(str(colors[n]))
        assert files.depth.name.startswith(str(depths[n]))
    np.testing.assert_allclose(np.diff(sequence.timestamps), np.diff(both) / rate, atol=1.1e-3)


@pytest.mark.parametrize("form", ["{0:07}-{1:012}", "{1}_{0}"])
def test_a_time_counts_for_more_than_a_streams_own_numbering(tmp_path, form):
    colors = [form.format(n, (n + 2) * 33_516) for n in range(6)]
    depths = [form.format(n, n * 33_369) for n in range(9)]
    files = glimt.read_rgbd(named(tmp_path, colors, depths)).files
    assert [frame.depth.stem for frame in files] == depths[2:8]


def test_lists_in_two_units_and_their_ground_truth(tmp_path):
    times = [EPOCH + n * 40_000_000 for n in range(3)]
    truth = [f"{t // 1000},{n},0,0,1,0,0,0,9" for n, t in enumerate(times)]
    header = "#timestamp [us],p_RS_R_x [m],p_RS_R_y,p_RS_R_z,q_RS_w [],q_RS_x,q_RS_y,q_RS_z,v_RS_x"
    (tmp_path / "groundtruth.txt").write_text("\n".join([header, *truth]))
    found = glimt.read_rgbd(listed(tmp_path, times, [t / 1e9 for t in times])).ground_truth()
    np.testing.assert_allclose(found[:, :3, :3], [np.eye(3)] * 3, atol=1e-9)
    np.testing.assert_allclose(found[:, 0, 3], [0, 1, 2], atol=1e-4)


def test_repeated_timestamps_lose_no_frame_in_silence(tmp_path):
    rounded = ["1.30503e+09"] * 30
    with pytest.warns(UserWarning, match="repeat.*in order"):
        files = glimt.read_rgbd(listed(tmp_path, rounded, rounded)).files
    assert [(f.color.stem[12:], f.depth.stem[12:]) for f in files] == [
        (str(n), str(n)) for n in range(30)
    ]
    with pytest.raises(ValueError, match="97% of the timestamps repeat"):
        glimt.read_rgbd(listed(tmp_path, rounded, rounded[1:]))
    times = [n / 30 for n in range(30)]
    with pytest.warns(UserWarning, match="some timestamps repeat"):
        assert len(glimt.read_rgbd(listed(tmp_path, times, [*times, 0.5]))) == 30


@pytest.mark.parametrize(
    ("colors", "depths"), [("0 1 2", "1 2 3"), ("a b", "x y"), ("0 33333", f"{EPOCH} {EPOCH + 9}")]
)
def test_pairing_in_order_is_noted(tmp_path, colors, depths):
    with pytest.warns(UserWarning, match="pair in order"):
        assert len(glimt.read_rgbd(named(tmp_path, colors.split(), depths.split()))) > 1


def test_names_without_one_count_pair_by_name(tmp_path):
    folder = named(tmp_path, ["a1_1", "a1_2", "a2_1"], ["a1_1_depth", "a2_1_depth", "a2_2_depth"])
    with pytest.warns(UserWarning, match="1 of 3 .* of the same name"):
        assert [f.depth.stem[:4] for f in glimt.read_rgbd(folder).files] == ["a1_1", "a2_1"]


def test_clocks_that_never_meet_are_shown(tmp_path):
    with pytest.raises(ValueError, match=r"colour runs from 1\.5 to 1\.6, and depth from 7\.5"):
        glimt.read_rgbd(listed(tmp_path, [1.5, 1.6], [7.5, 7.6]))


@pytest.mark.parametrize(("start", "step", "offset"), [(0, 1, 100), (EPOCH, 2 * 10**8, 6 * 10**7)])
def test_streams_that_dropped_different_frames_do_not_pair_in_order(tmp_path, start, step, offset):
    colors = [start + n * step for n in range(5)]
    depths = [start + n * step + offset for n in (0, 1, 3, 4, 5)]
    with pytest.raises(ValueError, match="skips a frame after image 2"):
        glimt.read_rgbd(named(tmp_path, colors, depths))


def test_a_frame_count_after_the_seconds_is_no_fraction(tmp_path):
    colors, depths = (
        [f"{1_700_000_000 + (n + late) // 30}_{n}" for n in range(150)] for late in (0, 1)
    )
    assert glimt.read_rgbd(named(tmp_path, colors, depths)).timestamps.tolist() == [*range(150)]
