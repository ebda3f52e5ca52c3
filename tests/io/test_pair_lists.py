import unicodedata

import pytest

from glimt.io.pair_lists import read_pair_list

NAMES = ["a.jpg", "day 1/b, left.jpg", "Åre.jpg", "#4.jpg"]
CLEAN = "a.jpg day 1/b, left.jpg\n#4.jpg Åre.jpg\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.upper(),
        "sep=;\na.jpg;day 1/b, left.jpg;0,93\n#4.jpg Åre.jpg 1e-3\n",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        unicodedata.normalize("NFD", CLEAN),
        "# pairs\n\n  a.jpg\t day 1\\b, left.jpg \n;;\n#4.jpg;./Åre.jpg;\n",
        'a.jpg,"day 1/b, left.jpg"\n\'#4.jpg\', "Åre.jpg"',
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "pairs").write_bytes(text.encode())
    pairs = read_pair_list(tmp_path / "pairs", NAMES)
    assert pairs == [("a.jpg", "day 1/b, left.jpg"), ("#4.jpg", "Åre.jpg")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x y\nx z\n", "line 2: 'x z' is not the names of two"),
        (b"x\n", "line 1"),
        (b"x y y\n", "line 1 can be cut in two ways"),
        (b"# nothing\n", "lists no pairs"),
        ("x y\n".encode("utf-16"), "not UTF-8"),
        ("x y\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, content, message):
    (tmp_path / "pairs").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_pair_list(tmp_path / "pairs", ["x", "y", "x y", "y y"])
