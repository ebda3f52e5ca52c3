import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes

trimesh = pytest.importorskip("trimesh")
pytest.importorskip("pypcd4")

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
