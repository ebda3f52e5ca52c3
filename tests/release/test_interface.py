"""A program or a script that was written for the release still runs."""

import glimt
from tests.release import interface


def breaks(then, now):
    """The ways in which a call that suited the parameters `then` could fail or change `now`."""
    present = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for old_place, (name, old_kind, old_default) in enumerate(then):
        if name not in present:
            yield f"{name} is gone"
            continue
        place, kind, default = present.pop(name)
        if kind not in (old_kind, "POSITIONAL_OR_KEYWORD"):
            yield f"{name} has become {kind}"
        if old_kind.startswith("POSITIONAL") and place != old_place:
            yield f"{name} has moved"
        if old_default not in (None, default):
            yield f"{name} defaults to {default}, not {old_default}"
    for name, (_, kind, default) in present.items():
        if default is None and not kind.startswith("VAR"):
            yield f"{name} is new and required"


def test_every_kind_of_break_is_noticed():
    either, keyword = "POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY"
    then = [["a", either, None], ["b", either, "1"], ["c", keyword, "2"]]
    assert not list(breaks(then, [["a", either, "0"], *then[1:], ["d", keyword, "3"]]))
    assert list(breaks(then, [["b", keyword, "2"], ["d", keyword, None], then[2]])) == [
        "a is gone",
        "b has become KEYWORD_ONLY",
        "b has moved",
        "b defaults to 2, not 1",
        "d is new and required",
    ]


def test_every_name_and_member_still_exists(released):
    assert {name.split(".")[0] for name in released["calls"]} <= set(glimt.__all__)
    now = interface.members()
    then = released["members"]
    assert [f"{kind}.{name}" for kind in then for name in then[kind] if name not in now[kind]] == []


def test_every_call_takes_the_same_arguments_and_defaults(released):
    now = interface.calls()
    problems = {name: list(breaks(then, now[name])) for name, then in released["calls"].items()}
    assert {name: found for name, found in problems.items() if found} == {}


def test_every_command_takes_the_same_flags_and_defaults(released):
    commands, problems = interface.commands(), []
    for command, inputs in released["commands"].items():
        present = commands[command]
        for key, then in inputs.items():
            now = present.pop(key, None)
            became_optional = now and then["required"] and now["values"] == then["values"]
            if now != then and not became_optional:
                problems.append(f"{command} {key} was {then}, and is {now}")
        problems += [
            f"{command} {k} is new and required" for k in present if present[k]["required"]
        ]
    assert problems == []
