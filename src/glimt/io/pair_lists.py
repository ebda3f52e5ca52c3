"""A text file that names two photos a line."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

_SEPARATOR = re.compile(r"[\s,;]+")
# A third column, as image retrieval writes it.
_SCORE = re.compile(r"(?<![\s,;])[\s,;]+[-+]?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?$")
_LONGEST_LINE = 10_000


def read_pair_list(path: Path, names: Iterable[str]) -> list[tuple[str, str]]:
    """Names may hold spaces and commas, so a line is cut where both sides name photos."""
    exact = set(names)
    folded = Counter(_plain(name).casefold() for name in exact)
    by_spelling = {key: name for name in exact if folded[key := _plain(name).casefold()] == 1}
    by_spelling |= {_plain(name): name for name in exact}

    def photo(text: str) -> str | None:
        if text in exact:
            return text
        is_quoted = text[:1] == text[-1:] and text[:1] in "\"'"
        spelling = _plain(text[1:-1] if is_quoted else text)
        return by_spelling.get(spelling) or by_spelling.get(spelling.casefold())

    pairs = []
    for number, whole in enumerate(_lines(path), start=1):
        line = _SCORE.sub("", whole.strip(" \t\n,;\xa0"))
        cuts = ((line[: gap.start()], line[gap.end() :]) for gap in _SEPARATOR.finditer(line))
        readings = [(a, b) for left, right in cuts if (a := photo(left)) and (b := photo(right))]
        if len(readings) == 1:
            pairs += readings
        elif readings:
            raise ValueError(f"{path}, line {number} can be cut in two ways: quote the names")
        elif line and not line.startswith(("#", "sep=")):
            raise ValueError(
                f"{path}, line {number}: {line[:200]!r} is not the names of two of the photos, "
                f"written as {min(exact)!r} is"
            )
    if not pairs:
        raise ValueError(f"{path} lists no pairs: give the names of two photos a line")
    return pairs


def _lines(path: Path) -> Iterable[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            while line := file.readline(_LONGEST_LINE + 1):
                if "\0" in line:
                    raise UnicodeError
                if len(line) > _LONGEST_LINE:
                    raise ValueError(
                        f"{path} has a line of over {_LONGEST_LINE:,} characters, which is not the "
                        "names of two of the photos"
                    )
                yield line
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as that") from None


def _plain(name: str) -> str:
    """macOS stores accents as letters of their own, and Windows has the other slash."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
