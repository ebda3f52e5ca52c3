import numpy as np
import pytest

from glimt.io.weights import parse_weights, read_weights

WEIGHTS = [[1, -2, 0.5], [0, 4, 0.25]]


@pytest.mark.parametrize(
    "text",
    [
        "1 -2 0.5; 0 4 0.25",
        "1,-2,.5;0,4,.25;",
        "1, -2, 0.5,\r\n0, 4, 0.25,\r\n\r\n",
        "1\t-2\t5e-1\r0\t+4.\t1/4",
        "1;-2;0.5\n0;4;0.25\n;;\n",
        "1; -2; 0.5;\n0; 4; 0.25;",
        "sep=,\nMy 2x3 filter,,\n,,\na,b,c\n1,-2,0.5\n0,4,0.25",
        "```\n1 -2 0.5\n0 4 0.25\n```",
        "[1 -2 0.5; 0 4 0.25]",
        "[1 -2 0.5;\n 0 4 0.25];",
        "[[1, -2, 0.5], [0, 4, 0.25],]",
        "[[ 1.   -2.\n    0.5 ]\n [ 0.    4.    0.25]]",
        "{ {1.0f, -2.0f, 0.5f},\n  {0, 4, 1 / 4} };",
        "(1, -2, 0.5), (0, 4, 0.25)",
        '\ufeff# sharpens, a bit\n"1","\N{MINUS SIGN}2","0.5"\n"0","4","0.25"  # last',
    ],
)
def test_every_way_to_write_them(tmp_path, text):
    (tmp_path / "w.txt").write_bytes(text.encode())
    assert read_weights(tmp_path / "w.txt").tolist() == WEIGHTS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2,1", [[1, 2, 1]]),
        ("1\n2", [[1], [2]]),
        ("[[1], [2]]", [[1], [2]]),
        ("1,2;3,4", [[1, 2], [3, 4]]),
        ("-3", [[-3]]),
        ("[[0,1],[0,1]]", [[0, 1], [0, 1]]),
        ("1 / 2;1 / 4\n1;2", [[0.5, 0.25], [1, 2]]),
        ("1 2 # c\r3 4", [[1, 2], [3, 4]]),
    ],
)
def test_rows_and_columns(text, expected):
    assert parse_weights(text).tolist() == expected


def test_what_numpy_saves_and_prints(tmp_path):
    weights = np.random.default_rng(0).normal(size=(4, 21))
    for delimiter in " ,;\t":
        np.savetxt(tmp_path / "w.csv", weights, delimiter=delimiter, header="mine")
        np.testing.assert_array_equal(read_weights(tmp_path / "w.csv"), weights)
    np.testing.assert_allclose(parse_weights(str(weights)), weights, atol=1e-7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n[]", "no weights"),
        ("1 2 3; 4 5", "row 2 has 2 weights, but row 1 has 3"),
        ("1;2;1", "a row or a column"),
        ("0,5 0,25", "decimal comma"),
        ("1\t0,5\n0,5\t1", "decimal comma"),
        ("0,05", "decimal|one weight or two"),
        ("1,5;-2,5;1,5", "one weight or two"),
        ("0,5;0,25", "one weight or two"),
        ("0,5;1\n1;0,5", "decimal commas"),
        ("1,,2", "empty place"),
        ("Filter 2\n1 2", "row 1 has 'Filter'"),
        ("1,#DIV/0!", "'#DIV/0!'"),
        ("1 nan", "'nan'"),
        ("1 1/0", "not finite"),
        ("NA,NA\n1,2", "row 1 has 'NA'"),
        (",a,b\n0,5,6\n1,7,8", "numbers the rows"),
        ("(1),2,(1)", "negative weight"),
        ("[1 2 1]'", "transpose"),
        pytest.param("1 " * 32_770, "limit is 32,769 a side", id="wide"),
        pytest.param("1\n" * 32_770, "over 32,769 rows", id="tall"),
        pytest.param(("1 " * 2049 + "\n") * 2048, "limit is 4,194,304", id="many"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_weights(text)


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "w.txt").write_text("1 2", "utf-16")
    with pytest.raises(ValueError, match=r"w\.txt is not UTF-8"):
        read_weights(tmp_path / "w.txt")
