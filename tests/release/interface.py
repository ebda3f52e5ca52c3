"""The public interface of whichever glimt is imported, as plain data."""

import inspect
import json

import typer

import glimt
from glimt.cli import main


def members_of(kind):
    names = {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}
    return sorted(name for name in names if name == "__call__" or not name.startswith("_"))


def parameters_of(function):
    """[name, kind, default] for each; the default is None where it is required."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def calls():
    found = {}
    for name in glimt.__all__:
        thing = getattr(glimt, name)
        is_class = inspect.isclass(thing)
        if is_class and issubclass(thing, Exception):
            continue  # its methods are Python's own, and have no signatures
        for member in members_of(thing) if is_class else ():
            if inspect.isroutine(method := getattr(thing, member, None)):
                found[f"{name}.{member}"] = parameters_of(method)
        found[name] = parameters_of(thing)
    return found


def members():
    things = {name: getattr(glimt, name) for name in glimt.__all__}
    return {name: members_of(thing) for name, thing in things.items() if inspect.isclass(thing)}


def commands():
    """Each command's options by flag, and its arguments by position."""
    app = main.app if hasattr(main, "app") else main.build_app()  # the release has the first
    group = typer.main.get_command(app)
    context = group.make_context("glimt", [], resilient_parsing=True)
    named = {name: group.get_command(context, name) for name in group.list_commands(context)}
    return {name: _inputs_of(command) for name, command in ({"glimt": group} | named).items()}


def _inputs_of(command):
    inputs, position = {}, 0
    for parameter in command.params:
        keys = [*parameter.opts, *parameter.secondary_opts]
        if parameter.param_type_name == "argument":
            position += 1
            keys = [f"argument {position}"]
        facts = {
            "required": parameter.required,
            "values": 0 if getattr(parameter, "is_flag", False) else parameter.nargs,
            "repeats": parameter.multiple,
            "default": parameter.default,
        }
        inputs |= dict.fromkeys(keys, json.loads(json.dumps(facts, default=str)))
    return inputs
