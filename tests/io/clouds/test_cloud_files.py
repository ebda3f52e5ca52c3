import codecs
import io
import struct
import tracemalloc

import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes

trimesh = pytest.importorskip("trimesh")

POINTS = [[1.5, -2.25, 3], [4000.125, 5, -6e-3]]


def random_cloud(count, dtype):
    rng = np.random.default_rng(0)
    points, normals = rng.normal(5e6, 9, (count, 3)), rng.normal(size=(count, 3))
    colors = rng.integers(0, 256, (count, 3), np.uint8)
    return glimt.Cloud(points.astype(dtype), colors, normals.astype(dtype))


def read_text(tmp_path, text, name="cloud.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return glimt.read_cloud(tmp_path / name)


@pytest.mark.parametrize("suffix", [".ply", ".PCD", ".npy", ".xyz", ".csv", ".tsv"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_a_written_cloud_reads_back_exactly(tmp_path, suffix, dtype, count):
    path, cloud = tmp_path / f"wölkchen{suffix}", random_cloud(count, dtype)
    cloud.points[7:8] = np.nan
    for written in (cloud, glimt.Cloud(cloud.points)):
        glimt.write_cloud(path, written)
        read = glimt.read_cloud(path)
        if suffix in (".xyz", ".csv", ".tsv"):
            normals = None if read.normals is None else read.normals.astype(dtype)
            read = glimt.Cloud(read.points.astype(dtype), read.colors, normals)
        assert_same_bytes(read, written)


def test_another_library_reads_the_ply_of_a_device_array(tmp_path):
    cloud = random_cloud(9, np.float64)
    glimt.write_cloud(tmp_path / "a.ply", glimt.asarray(cloud.points), colors=cloud.colors / 255)
    theirs = trimesh.load(tmp_path / "a.ply")
    np.testing.assert_array_equal(theirs.vertices, cloud.points)
    np.testing.assert_array_equal(theirs.colors[:, :3], cloud.colors)


@pytest.mark.parametrize(
    ("name", "count", "distinct", "extras"),
    [
        ("bun_zipper_res2.ply", 8171, 8171, False),
        ("lidar_pair/source.ply", 69_792, 69_792 - 5106, False),
        ("room_scan1.pcd", 112_586, 56_159, False),
        ("lamppost.pcd", 1771, 1771 - 14, False),
        ("cloud_bin_0.pcd", 3903, 3903, True),
    ],
)
def test_real_files_keep_every_point(data, name, count, distinct, extras):
    cloud = glimt.read_cloud(data / "clouds" / name)
    assert (cloud.points.shape, cloud.points.dtype) == ((count, 3), np.float32)
    assert len(np.unique(cloud.points, axis=0)) == distinct
    assert (cloud.colors is not None, cloud.normals is not None) == (extras, extras)


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2.25 3\n4000.125   5 -6e-3",
        "1.5, -2.25, 3,\r\n\r\n,,,\r\n4000.125, 5, -6E-3,\r\n",
        "1,5 -2,25 3\r4000,125 5 -0,006\r",
        "2\n1.5 -2.25 3 17\n4000.125 5 -0.006 18\n",
        "Scan 2 of 7, x and y in metres\n\n1.5\t-2.25\t3\n# moved\n4000.125\t5\t-0.006\n",
        '\ufeff"X";"Y";"Z"\n"1,5";"-2,25";"3"\n"4000,125";"5";"-0,006"\n',
        "Höhenmodell\nx,y,z\nm,m,m\n1.5,-2.25,3\n4000.125,5,-0.006\n".encode("cp1252"),
        ',note,Z (m),X (m),Y (m)\n0,"a, b",3,1.5,-2.25\n1,,-0.006,4000.125,5\n',
        "id|Northing|Easting|Elevation\nA|-2.25|1.5|3\nB|5|4000.125|-0.006\n",
        "//X Y Z Intensity\n1.5 -2.25 3 0.1\n4000.125 5 -0.006 0.2\n",
        "2024 05 12 survey\nx,y,z\n1.5,\N{MINUS SIGN}2.25,3\n4000.125,5,-0.006\n",
        "# z y x\n3,-2.25,1.5\n-0.006,5,4000.125\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    assert read_text(tmp_path, text).points.tolist() == POINTS


def test_unnamed_columns_are_colours_or_normals_by_their_values(tmp_path):
    cloud = read_text(tmp_path, "1 2 3 255 0 9 0 0.6 0.8\n4 5 6 7 8 9 1 0 0\n", "a.xyz")
    assert cloud.colors.tolist() == [[255, 0, 9], [7, 8, 9]]
    assert cloud.normals.tolist() == [[0, 0.6, 0.8], [1, 0, 0]]
    cloud = read_text(tmp_path, "1 2 3 0.3 7 9\n", "a.xyz")
    assert (cloud.colors, cloud.normals) == (None, None)
    assert read_text(tmp_path, "x,y\n1,2\n").points.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("no numbers here\n", "neither a header"),
        ("x,y,z\n1,2,3\n".encode("utf-16"), "UTF-8"),
        ("1 2 3\n\n4 5\n", "line 3 has 2 columns, not 3"),
        ("1 2 3 oak tree\n4 5 6 fence\n", "line 2 has 4 columns"),
        ("1 2 oops,\n4 5 6\n", "line 1 has 'oops,'"),
        pytest.param("1" * 130_000 + "x 1", "neither a header", id="digits"),
        pytest.param("1 2 3\n" + "1 " * 140_000, "line 2 is over 262,144", id="long"),
        pytest.param("title\n" * 200 + "1 2 3", "first 200 lines", id="titles"),
        ("1 oops 3\n4 5 6\n", "line 1 has 'oops'"),
        ("x,y,z\n1,2,3\n4,,6\n", "line 3 has ''"),
        ("x,y,z\n1,2,3\n#DIV/0!,5,6\n", "line 3 has '#DIV/0!'"),
        ("x;y;z\n1,234;2.5;3\n", "line 2 has '1,234'"),
        ("x,y,z\n1,5,2,5,3,5\n", "names 3 columns"),
        ("x,y,X\n1,2,3\n", "mean the same"),
        ("0 5 6 7\n1 8 9 9\n2 4 4 4\n", "numbers the rows"),
    ],
)
def test_doubtful_text_is_refused_with_the_cause(tmp_path, text, words):
    with pytest.raises(ValueError, match=f"cloud.csv: .*{words}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".npy"])
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    glimt.write_cloud(path, random_cloud(8, np.float32))
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=f"cut{suffix}"):
            glimt.read_cloud(path)


@pytest.mark.parametrize("name", ["bun_zipper_res2.ply", "lamppost.pcd", "room_scan1.pcd"])
def test_a_real_file_cut_short_is_refused(tmp_path, data, name):
    whole = (data / "clouds" / name).read_bytes()
    for length in (20_000, whole.index(b"\n", 20_000) + 1):
        with pytest.raises(ValueError, match=r"cut short|promises"):
            read_text(tmp_path, whole[:length], name)


def test_a_refused_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.ply"
    path.write_text("old")
    for cloud, options in ((np.zeros((3, 2)), {}), (np.eye(3), {"colors": -np.eye(3)})):
        with pytest.raises(ValueError, match="must be"):
            glimt.write_cloud(path, cloud, **options)
    with pytest.raises(ValueError, match=r"must end in one of \.ply"):
        glimt.write_cloud(tmp_path / "a.las", np.eye(3))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "text",
    [
        "# North East Survey\n1 2 3\n4 5 6",
        "Plot x y\n1 2 3\n4 5 6",
        "# Columns: x y z i\n1 2 3 9\n4 5 6 9",
        "Easting,Northing,Elev\n1,2,3\n4,5,6",
    ],
)
def test_titles_are_not_taken_for_headers(tmp_path, text):
    assert read_text(tmp_path, text).points.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,lon,lat,alt\n7,5.1,52.2,3\n9,5.2,52.2,4", "name three of them"),
        ("1001 5 6 7\n1002 6 7 8\n1003 1 2 3", "numbers the rows"),
        ("1,2,\n1,2,3\n4,5,6", "line 1"),
        ('x,y,z,note\n1,2,3,"6 inch\n4,5,6,a\n7,8,9,b', "line 2 opens a quote"),
        ("x,y,z\nNA,NA,NA\n1,2,3", "line 2"),
    ],
)
def test_no_row_or_column_is_guessed_away(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "note"), [("x,y,depth\n1,2,3", "2-D"), ("name,x,y,z\n#1,1,2,3\nP2,4,5,6", "line 2")]
)
def test_what_may_be_lost_is_noted(tmp_path, text, note):
    with pytest.warns(UserWarning, match=note):
        read_text(tmp_path, text)


def test_dark_and_opaque_colours(tmp_path):
    assert read_text(tmp_path, "x,y,z,r,g,b\n1,2,3,0,1,1").colors.tolist() == [[0, 1, 1]]
    assert read_text(tmp_path, "x,y,z,r,g,b\n1,2,3,0.0,1.0,1.0").colors.tolist() == [[0, 255, 255]]
    cloud = read_text(tmp_path, "1 2 3 10 20 30 255")
    assert cloud.colors.tolist() == [[10, 20, 30]]
    assert glimt.KDTree(cloud).query(cloud)[1].tolist() == [0]


@pytest.mark.parametrize(
    "title", ["2024 05 12 survey", "3 scans, 2 of 7 days\nby Anna", "12 05 site,,", "1\t2\tof\tit"]
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_title_may_start_with_numbers(tmp_path, title, separator):
    rows = "\n".join(separator.join(map(str, row)) for row in POINTS)
    with pytest.warns(UserWarning, match="line 1 is taken for a title"):
        assert read_text(tmp_path, f"{title}\n{rows}").points.tolist() == POINTS


def ply(encoding, count, more=""):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return f"ply\nformat {encoding} 1.0\nelement vertex {count}\n{axes}{more}end_header\n".encode()


def pcd(encoding, count, last="z", kind="F", values=1):
    return (
        f"VERSION 0.7\nFIELDS x y {last}\nSIZE 4 4 4\nTYPE F F {kind}\nCOUNT 1 1 {values}\n"
        f"WIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA {encoding}\n"
    ).encode()


def npy(count):
    file, header = io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": (count, 3)}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.ply", "a.pcd"])
@pytest.mark.parametrize(
    ("old", "new"),
    [(b"\n", b"\r\n"), (b"\n", b"\r"), (b"\n", b" \n\n"), (b" ", b" \t"), (b"Halle", b"H\xf6he")],
)
def test_text_ply_and_pcd_as_people_save_them(tmp_path, name, old, new):
    header = {"a.ply": ply("ascii", 2, "comment Halle\n"), "a.pcd": b"# Halle\n" + pcd("ascii", 2)}
    text = (header[name] + b"1.5 -2.25 3\n4000.125 5 -6e-3\n").replace(old, new)
    for start in (b"", codecs.BOM_UTF8):
        assert_same_bytes(read_text(tmp_path, start + text, name).points, np.float32(POINTS))


def test_a_mesh_of_triangles_and_squares_gives_its_vertices(tmp_path):
    faces = "element face 2\nproperty list uchar int vertex_indices\n"
    body = np.array(POINTS, ">f4").tobytes() + b"\3" + bytes(12) + b"\4" + bytes(16)
    cloud = read_text(tmp_path, ply("binary_big_endian", 2, faces) + body, "a.ply")
    assert_same_bytes(cloud.points, np.float32(POINTS))


def test_a_ply_without_vertices_is_refused(tmp_path):
    with pytest.raises(ValueError, match="lists no vertices"):
        read_text(tmp_path, "ply\nformat ascii 1.0\nend_header\n", "a.ply")


def test_vertices_may_hold_lists(tmp_path):
    header = ply("ascii", 2, "property list uchar int views\n")
    cloud = read_text(tmp_path, header + b"1 2 3 1 7\n4 5 6 1 9\n", "a.ply")
    assert cloud.points.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        ("U", str(0xFF495D41)),
        ("I", str(0xFF495D41 - (1 << 32))),
        ("F", str(0xFF495D41)),
        ("F", "4.808001e+06"),
        *(("F", f"{np.uint32(bits).view(np.float32):.9g}") for bits in (0x495D41, 0xFF495D41)),
    ],
)
def test_packed_colours_in_text(tmp_path, kind, written):
    text = pcd("ascii", 2, "rgb", kind) + f"1 2 {written}\n3 4 0\n".encode()
    assert read_text(tmp_path, text, "a.pcd").colors.tolist() == [[0x49, 0x5D, 0x41], [0, 0, 0]]


def test_a_colour_lost_as_nan_is_noted(tmp_path):
    with pytest.warns(UserWarning, match="saved as nan"):
        cloud = read_text(tmp_path, pcd("ascii", 2, "rgb") + b"1 2 nan\n3 4 255\n", "a.pcd")
    assert cloud.colors.tolist() == [[0, 0, 0], [0, 0, 255]]


@pytest.mark.parametrize("count", [3, 10**8, 10**10, 10**30])
def test_a_header_that_claims_too_much_is_refused_before_allocating(tmp_path, count):
    rows, zipped = b"1 2 3\n4 5 6\n", pcd("binary_compressed", count)
    for name, text in (
        ("a.ply", ply("ascii", count) + rows),
        ("a.ply", ply("binary_little_endian", count) + bytes(24)),
        ("a.pcd", pcd("ascii", count) + rows),
        ("a.pcd", pcd("binary", count) + bytes(24)),
        ("a.pcd", pcd("binary", 1, values=count + 1) + bytes(12)),
        ("a.pcd", zipped + struct.pack("<II", 4, 12 * min(count, 10**8) + 999) + bytes(4)),
        ("a.pcd", zipped + struct.pack("<II", 2**32 - 1, 24) + bytes(4)),
        ("a.pcd", zipped + struct.pack("<II", 25, 24) + b"\x17" + bytes(24)),
        ("a.npy", npy(count) + bytes(24)),
        ("a.pts", b"%d\n" % count + rows),
    ):
        tracemalloc.start()
        with pytest.raises(ValueError, match=f"{name}: .*(promises|cut short|the limit)"):
            read_text(tmp_path, text, name)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 20e6


def test_rows_past_the_headers_count_are_not_dropped(tmp_path):
    for name, header in (("a.ply", ply("ascii", 1)), ("a.pcd", pcd("ascii", 1))):
        with pytest.raises(ValueError, match="promises 1 points, but it holds 2"):
            read_text(tmp_path, header + b"1 2 3\n4 5 6\n", name)
