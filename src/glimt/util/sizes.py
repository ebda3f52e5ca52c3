"""An image's size: (height, width) in code, and WIDTHxHEIGHT in messages."""

Size = tuple[int, int]


def width_by_height(size: tuple[int, ...]) -> str:
    return f"{size[1]}x{size[0]}"
