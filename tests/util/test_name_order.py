import pytest

from glimt.util.name_order import name_order


@pytest.mark.parametrize(
    "names",
    [
        ["2.png", "09.png", "10.png"],
        ["a1.jpg", "A2.JPG", "a10.jpg", "b1.jpg"],
        ["1.png", "1.05.png", "1.25.png", "1.5.png", "10.png"],
        ["1700000000000000001.png", "1700000000000000002.png"],
        ["a/9.png", "a/10.png", "a b/1.png", "a2/1.png", "a10/1.png"],
    ],
)
def test_names_come_in_natural_order(names):
    assert sorted(names[1::2] + names[::2], key=name_order) == names
