"""The forms that other programs write, built here from their specifications."""

import struct
import sys

import laspy
import lzf
import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
POINTS = RNG.uniform(-3, 3, (300, 3)).astype("<f4")
COLORS = RNG.integers(0, 256, (300, 3), np.uint8)
ON_A_MAP = POINTS.astype(float).round(3) + np.array([500_000, 5_000_000, 100])
XYZ = ["float x", "float y", "float z"]


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return glimt.read_cloud(tmp_path / name, **options)

    return read


def rows(*columns, form="%.9g"):
    return "".join(" ".join(form % v for v in row) + "\n" for row in np.column_stack(columns))


def ply(properties, encoding="binary_little_endian", before="", after=""):
    listed = "".join(f"property {each}\n" for each in properties)
    head = f"ply\nformat {encoding} 1.0\n{before}element vertex 300\n{listed}{after}end_header\n"
    return head.encode()


@pytest.mark.parametrize(
    "header",
    [
        "COLUMNS x y z\nPOINTS 300",
        "# .PCD v.5\nVERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 300\nPOINTS 300",
        "VERSION .6\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 30\nHEIGHT 10",
    ],
)
def test_early_pcd_versions(read, header):
    binary = f"{header}\nDATA binary\n".encode()
    for content in (
        f"{header}\nDATA ascii\n{rows(POINTS)}",
        binary + POINTS.tobytes(),
        binary.ljust(4096, b"\0") + POINTS.tobytes(),  # on a page of their own
        (binary + POINTS.tobytes()).ljust(4096 + POINTS.nbytes, b"\0"),
    ):
        assert_same_bytes(read("a.pcd", content).points, POINTS)


def test_pcd_with_padding_histograms_and_any_names(read):
    header = (
        "VERSION 0.7\nFIELDS x y z _ rgb fpfh Höhe_(m) r 1st _\nSIZE 4 4 4 1 4 4 2 4 8 1\n"
        "TYPE F F F U U F U F I U\nCOUNT 1 1 1 4 1 3 1 1 1 2\nWIDTH 300\nPOINTS 300\nDATA "
    ).encode()
    packed = (COLORS.astype("<u4") << [16, 8, 0]).sum(axis=1).astype("<u4")
    others = [
        np.full((300, n), 7, kind) for n, kind in ((3, "f4"), (1, "u2"), (1, "f4"), (1, "i8"))
    ]
    used = [*POINTS.T, packed, *others]
    padded = [*used[:3], np.ones((300, 4), "u1"), *used[3:], np.ones((300, 2), "u1")]
    bodies = [b"binary\n" + b"".join(field[n].tobytes() for n in range(300) for field in padded)]
    for fields in (used, padded):
        whole = b"".join(field.tobytes() for field in fields)
        small = lzf.compress(whole)
        bodies += [b"binary_compressed\n" + struct.pack("<II", len(small), len(whole)) + small]
        bodies += [b"ascii\n" + rows(*fields).encode()]
    for body in bodies:
        assert_same_bytes(read("a.pcd", header + body), glimt.Cloud(POINTS, COLORS))


def test_normals_face_the_files_viewpoint_through_every_step(read, tmp_path):
    floor = (POINTS * (1, 1, 0) + (0, 0, 2)).astype("<f4")
    camera = "element camera 1\n" + "".join(f"property float view_p{axis}\n" for axis in "xyz")
    header = b"FIELDS x y z\nVIEWPOINT 0 1 5 1 0 0 0\nPOINTS 300\nDATA binary\n"
    faces = "element face 0\nproperty list uchar int vertex_indices\n"
    for name, content in (
        ("a.pcd", header + floor.tobytes()),
        ("a.ply", ply(XYZ, after=faces + camera) + floor.tobytes() + struct.pack("<3f", 0, 1, 5)),
        ("a.ply", ply(XYZ, "ascii", after=camera) + rows(floor).encode() + b"0 1 5\n"),
    ):
        cloud = read(name, content)
        assert (cloud.viewpoint, cloud.points.tolist()) == ((0, 1, 5), floor.tolist())
    glimt.write_cloud(tmp_path / "b.pcd", glimt.remove_outliers(glimt.voxel_downsample(cloud, 0.1)))
    cloud = glimt.read_cloud(tmp_path / "b.pcd")[5:]
    assert glimt.estimate_normals(cloud)[:, 2].min() > 0.99
    assert glimt.estimate_normals(cloud, viewpoint=(0, 0, 0))[:, 2].max() < -0.99


@pytest.mark.parametrize("order", ["<", ">", "ascii"])
def test_ply_lists_of_any_length_between_the_values(read, order):
    properties = ["list uint8 uint32 views", *XYZ, "list ushort float weights", "uchar red"]
    properties += ["uchar green", "uchar blue"]
    before = "element material 1\nproperty list uchar char name\n"
    body = b"2 65 66\n" if order == "ascii" else b"\2AB"
    for n, (point, color) in enumerate(zip(POINTS.tolist(), COLORS.tolist(), strict=True)):
        values = [n % 3, *[9] * (n % 3), *point, n % 2, *[0.5] * (n % 2), *color]
        if order == "ascii":
            body += rows([values]).encode()
        else:
            body += struct.pack(f"{order}B{n % 3}I3fH{n % 2}f3B", *values)
    encoding = {"<": "binary_little_endian", ">": "binary_big_endian"}.get(order, order)
    content = ply(properties, encoding, before) + body
    assert_same_bytes(read("a.ply", content), glimt.Cloud(POINTS, COLORS))
    with pytest.raises(ValueError, match=r"cut short|line \d+ does not hold"):
        read("a.ply", content[:-9])


def test_gaussian_splats_have_colours_and_no_normals(read):
    names = [f"float {n}" for n in ["nx", "ny", "nz", "f_dc_0", "f_dc_1", "f_dc_2", "opacity"]]
    values = np.c_[POINTS, 0 * POINTS, (COLORS / 255 - 0.5) / 0.28209479, POINTS[:, 0]]
    cloud = read("a.ply", ply(XYZ + names) + values.astype("<f4").tobytes())
    assert_same_bytes(cloud, glimt.Cloud(POINTS, COLORS))


def test_compressed_splats_take_their_own_chunks_range(read):
    ranges = np.float32([[-3, -3, -3, 3, 3, 3], [7, 17, 27, 13, 23, 33]])
    names = (f"{end}_{axis}" for end in ("min", "max") for axis in "xyz")
    chunks = "element chunk 2\n" + "".join(f"property float {name}\n" for name in names)
    steps = np.rint((POINTS + 3) / 6 * (2047, 1023, 2047)).astype(int)
    packed = np.c_[(steps << [21, 11, 0]).sum(1), (COLORS.astype(int) << [24, 16, 8]).sum(1) + 9]
    header = ply(["uint packed_position", "uint packed_color"], before=chunks)
    cloud = read("a.ply", header + ranges.tobytes() + packed.astype("<u4").tobytes())
    shift = np.where(np.arange(300)[:, None] < 256, 0, (10, 20, 30))
    np.testing.assert_allclose(cloud.points, POINTS + shift, atol=0.003)
    np.testing.assert_array_equal(cloud.colors, COLORS)


@pytest.mark.parametrize("points", [ON_A_MAP, (5.1, 52.2, 0) + POINTS.round(1) / (1e5, 1e5, 1)])
def test_text_that_declares_float_keeps_map_coordinates(read, points):
    for name, header in (
        ("a.ply", ply(XYZ, "ascii")),
        ("a.pcd", b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 300\nDATA ascii\n"),
    ):
        assert_same_bytes(read(name, header + rows(points, form="%.17g").encode()).points, points)
        assert read(name, header + rows(POINTS, form="%.17g").encode()).points.dtype == np.float32


@pytest.mark.parametrize(
    ("white", "stray"), [(1, 1.02), (1, -0.01), (255, 255.4), (255, 256), (255, -1), (65535, 65536)]
)
def test_one_colour_just_out_of_range_changes_no_other(read, white, stray):
    shades = COLORS * (white / 255)
    shades[-1, 0] = stray
    cloud = read("a.txt", "x y z r g b\n" + rows(POINTS, shades))
    np.testing.assert_array_equal(cloud.colors[:-1], COLORS[:-1])
    assert cloud.colors[-1, 0] == (255 if stray > 0 else 0)


@pytest.mark.parametrize(("stray", "note"), [(40, "outside 0 to 1"), (np.nan, "saved as nan")])
def test_a_colour_far_out_of_range_is_noted(read, stray, note):
    shades = COLORS / 255
    shades[-1, 0] = stray
    with pytest.warns(UserWarning, match=note):
        cloud = read("a.txt", "x y z r g b\n" + rows(POINTS, shades))
    np.testing.assert_array_equal(cloud.colors[:-1], COLORS[:-1])


def survey(path, version, point_format, gain=257):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = [0.001] * 3, [500_000, 5_000_000, 0]
    las = laspy.LasData(header)
    las.x, las.y, las.z = ON_A_MAP.T
    if "red" in set(header.point_format.dimension_names):
        las.red, las.green, las.blue = COLORS.T.astype(np.uint16) * gain
    las.write(path)
    return path


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(
    ("version", "point_format", "gain"),
    [("1.2", 0, 0), ("1.2", 3, 257), ("1.2", 2, 1), ("1.4", 7, 257), ("1.4", 7, 0)],
)
def test_las_keeps_millimetres_and_colours(tmp_path, suffix, version, point_format, gain):
    if suffix == ".laz":
        pytest.importorskip("lazrs")
    path = survey(tmp_path / f"a{suffix}", version, point_format, gain)
    cloud = glimt.read_cloud(path)
    np.testing.assert_allclose(cloud.points, ON_A_MAP, atol=1e-6, rtol=0)
    np.testing.assert_array_equal(cloud.colors, COLORS if gain else None)
    whole = path.read_bytes()
    for length in (3, 100, 230, 400, len(whole) // 2, len(whole) - 40):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"cut short|promises"):
            glimt.read_cloud(path)


def test_laz_without_its_library_names_the_extra(tmp_path, monkeypatch):
    pytest.importorskip("lazrs")
    path = survey(tmp_path / "a.laz", "1.2", 0)
    monkeypatch.setitem(sys.modules, "lazrs", None)
    with pytest.raises(ImportError, match=r"glimt\[laz\]"):
        glimt.read_cloud(path)


def test_raw_lidar_scans(read):
    four = np.c_[POINTS, COLORS[:, 0] / 255].astype("<f4")
    five = np.c_[four, np.arange(300) % 32].astype("<f4")
    assert_same_bytes(read("000000.bin", four.tobytes()).points, POINTS)
    assert_same_bytes(read("LIDAR_TOP.pcd.bin", five.tobytes()).points, POINTS)
    assert_same_bytes(read("a.bin", five.tobytes(), columns="x y z i ring").points, POINTS)
    for other in (five, POINTS, four.astype("f8"), four.ravel()[:-1]):
        with pytest.raises(ValueError, match="columns="):
            read("a.bin", other.tobytes())


def test_pts_is_written_with_its_count_and_read_in_several_scans(read, tmp_path):
    path = tmp_path / "a.pts"
    glimt.write_cloud(path, [[1.5, 2, 3]], colors=np.uint8([[0, 1, 0]]))
    assert path.read_text() == "1\n1.5 2.0 3.0 0 0 1 0\n"
    assert read("b.pts", path.read_text() * 2).colors.tolist() == [[0, 1, 0]] * 2
    cloud = glimt.Cloud(ON_A_MAP, COLORS, POINTS.astype(float))
    for written in (cloud, cloud[:0], glimt.Cloud(ON_A_MAP), glimt.Cloud(ON_A_MAP[:, :2])):
        glimt.write_cloud(path, written)
        assert path.read_text().split()[0] == str(len(written))
        assert_same_bytes(glimt.read_cloud(path), written)


@pytest.mark.parametrize("top", ["//X Y Z R G B I\n300\n", "300\n//X,Y,Z,R,G,B,I\n"])
def test_a_count_beside_the_header(read, top):
    cloud = read("a.txt", top + rows(POINTS, COLORS, POINTS[:, 0]))
    np.testing.assert_array_equal(cloud.colors, COLORS)


@pytest.mark.parametrize(
    "top",
    [
        "NA,NA,NA",
        ",,1.0",
        "1.5,,",
        "1.5",
        "-nan(ind),-nan(ind),-nan(ind)",
        "#N/A,#N/A,#N/A",
        "(1.5),(2),3",
        "x,y,z\nnull,null,null",
        "x,y,z\n,,oops\nA,B,C",
    ],
)
def test_a_damaged_first_row_is_an_error_like_any_other(read, top):
    with pytest.raises(ValueError, match=r"line \d"):
        read("a.csv", f"{top}\n1.5,2.5,3.5\n4.5,5.5,6.5\n")


@pytest.mark.parametrize(
    ("text", "note", "count"),
    [
        ("0,1,2\n1.5,2.5,3.5\n", "pandas", 1),
        (",0,1,2\n0,1.5,2.5,3.5\n", "pandas", 1),
        ("0,1,2\n3,4,5\n", "taken for a point", 2),
        ("oops,oops,3\n1.5,2.5,3.5\n", "taken for a title", 1),
        ("x,y,z\nleft,up,far\n1.5,2.5,3.5\n", "taken for units", 1),
        ("x,y,z,label\n1.5,2.5,3.5\n", "taken to be missing", 1),
        ("1.5,2.5,3.5,0.2,0.4,1\n", "could be colours", 1),
        ("x;y;z\n1,234;250;3\n", "not for thousands", 1),
    ],
)
def test_a_doubtful_line_is_shown(read, text, note, count):
    with pytest.warns(UserWarning, match=note):
        assert read("a.csv", text).points.shape == (count, 3)


@pytest.mark.parametrize(
    ("top", "separator"),
    [("time lat lon alt", " "), ("# time lat lon alt", ","), ("# time,lat,lon,alt", ",")],
)
def test_labels_that_could_be_a_title_are_shown(read, top, separator):
    text = f"{top}\n" + separator.join(["0.5", "2.5", "3.5", "4.5"])
    with pytest.warns(UserWarning, match="names no x and y.* first row is '0.5"):
        assert read("a.txt", text).points.tolist() == [[0.5, 2.5, 3.5]]
    assert read("a.txt", text, columns="t y x z").points.tolist() == [[3.5, 2.5, 4.5]]


@pytest.mark.parametrize("gap", ["NA", "", "#DIV/0!"])
def test_a_gap_in_the_first_row_shifts_no_colour(read, gap):
    text = f"1.5,2.5,3.5,7,10,20,{gap}\n" + "4.5,5.5,6.5,7,40,50,60\n" * 2
    with pytest.raises(ValueError, match=f"line 1 has '{gap}'"):
        read("a.csv", text)
    assert read("a.csv", text, columns=(0, 1, 2)).points[0].tolist() == [1.5, 2.5, 3.5]


def test_columns_settles_what_is_in_doubt(read, tmp_path):
    labelled = rows(POINTS, COLORS, COLORS[:, 0] % 13)
    with pytest.warns(UserWarning, match="columns 4 to 6 could be the colours.* first row is 0.82"):
        read("a.txt", labelled)
    for columns in ("x y z r g b label", "x,y,z,red,green,blue", range(6)):
        np.testing.assert_array_equal(read("a.txt", labelled, columns=columns).colors, COLORS)

    numbered = np.c_[np.arange(300) ** 2, POINTS]
    np.save(tmp_path / "a.npy", numbered)
    for name, content in (("a.txt", rows(numbered)), ("a.npy", (tmp_path / "a.npy").read_bytes())):
        with pytest.raises(ValueError, match=r"numbers the rows.*0 0\.82.*columns="):
            read(name, content)
        for columns in ("id x y z", (1, 2, 3), "1 2 3"):
            assert_same_bytes(read(name, content, columns=columns).points.astype("f4"), POINTS)

    text = "site,kind,note,Lat,Lon,H\nA,oak,old,52.2,5.1,3\n"
    for columns in (["lon", "lat", "h"], "_ _ _ y x z", [4, 3, 5]):
        assert read("a.csv", text, columns=columns).points.tolist() == [[5.1, 52.2, 3]]
    assert read("a.csv", "id,z,y,x\n7,3,2,1", columns="x y z").points.tolist() == [[1, 2, 3]]
    for columns in ("a b c", "x", (0, 9), (1, 1, 2), "x y z r g b nx"):
        with pytest.raises(ValueError, match="columns="):
            read("a.txt", rows(numbered), columns=columns)


def test_the_header_nearest_to_the_rows_counts(read):
    assert read("a.txt", "# x y z scan\nid x y z\n7 1 2 3\n").points.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("form", ["binary", "text"])
def test_colmaps_points_whatever_their_tracks(read, tmp_path, form):
    seen = np.r_[0:300, 0:300:3]
    model = glimt.Reconstruction(
        cameras=[glimt.Camera(50, 50, 20, 20)],
        camera_of=[0, 0],
        T_camera_world=[np.eye(4)] * 2,
        points=ON_A_MAP,
        observed_photo=np.arange(400) // 300,
        observed_point=seen,
        observed_xy=POINTS[seen, :2],
        sizes=[(41, 41)],
        colors=COLORS,
    )
    glimt.write_reconstruction(tmp_path, model, format=form)
    (path,) = tmp_path.glob("points3D.*")
    whole, clouds = path.read_bytes(), [glimt.read_cloud(path)]
    if form == "text":
        clouds += [read("renamed.txt", whole), read(path.name, whole.split(b"\n", 2)[2])]
        assert_same_bytes(read(path.name, rows(ON_A_MAP, form="%.17g")).points, ON_A_MAP)
    for cloud in clouds:
        assert_same_bytes(cloud, glimt.Cloud(ON_A_MAP, COLORS))
    with pytest.raises(ValueError, match=r"cut short|line 302"):
        read(path.name, whole[:-40])


@pytest.mark.parametrize(
    "text", ["1\t\t2\t\t3\n4\t\t5\t\t6", "1\t2\t3\n4 5\t6", "1 2 3  # door, left\n4 5 6"]
)
def test_rows_as_people_type_them(read, text):
    assert read("a.txt", text).points.tolist() == [[1, 2, 3], [4, 5, 6]]


PCD = b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 300\nDATA binary\n"


@pytest.mark.parametrize(
    ("name", "head", "tail"),
    [
        ("a.pcd", PCD, b""),
        ("a.ply", ply(XYZ), b""),
        ("a.ply", ply(XYZ, after="element face 1\nproperty list uchar int v\n"), b"\3" + bytes(12)),
    ],
)
def test_binary_values_written_in_text_mode_are_refused(read, name, head, tail):
    body = POINTS.tobytes() + tail
    for end in (b"", b"\r\n"):
        assert_same_bytes(read(name, head.replace(b"\n", b"\r\n") + body + end).points, POINTS)
    with pytest.raises(ValueError, match="written in text mode"):
        read(name, (head + body).replace(b"\n", b"\r\n"))


def test_points_past_a_headers_count_are_not_dropped_in_silence(read, tmp_path):
    with pytest.warns(UserWarning, match="states 300 points"):
        assert_same_bytes(read("a.pcd", PCD + POINTS.tobytes() * 2).points, POINTS)
    las = laspy.create(point_format=0, file_version="1.2")
    las.write(tmp_path / "empty.las")
    empty = (tmp_path / "empty.las").read_bytes()
    assert len(read("a.las", empty)) == 0
    with pytest.raises(ValueError, match="promises 0 points, but it holds 7"):
        read("a.las", empty + bytes(7 * las.point_format.size))


def test_unlabelled_timestamps_and_16_bit_colours_are_asked_about(read):
    timed = rows(1.7e9 + np.arange(300) // 16 / 10, POINTS, form="%.17g")
    with pytest.raises(ValueError, match="first column holds timestamps"):
        read("a.txt", timed)
    np.testing.assert_array_equal(read("a.txt", timed, columns="t x y z").points, POINTS)
    assert len(read("a.txt", rows(ON_A_MAP * 1000, POINTS[:, 0]))) == 300
    deep = rows(POINTS, COLORS * 257.0)
    with pytest.warns(UserWarning, match="columns 4 to 6 could be colours"):
        read("a.txt", deep)
    assert_same_bytes(read("a.txt", deep, columns="x y z r g b").colors, COLORS)
