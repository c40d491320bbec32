"""Lists all that programs may rely on, in two files beside this one: python -m tests.released.public_api

That needs the environment of `make test-frameworks`.
"""

import abc
import argparse
import dataclasses
import dis
import importlib
import inspect
import itertools
import types
from pathlib import Path

import recio
from recio import mx
from recio._cli.flags import new_parser
from recio.mx import _record_iter, _settings
from tests.helpers import GOLDEN

_SPECIAL = {f"__{name}__" for name in ("call", "enter", "getitem", "iter", "len", "next")}
PUBLIC_BASES = (recio.RecioError, recio.RecordFile, mx.io.DataIter, mx.image.ImageIter, mx.recordio.MXRecordIO)


def signature(function):
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values() if each.name != "self"]
    return str(inspect.Signature(bare))


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("recio")


def attributes(kind):
    """What its methods assign."""
    for method in filter(inspect.isfunction, vars(kind).values()):
        for owner, step in itertools.pairwise(dis.get_instructions(method)):
            if step.opname == "STORE_ATTR" and "self" in str(owner.argval):
                yield step.argval


def describe_class(name, kind, is_constructed=True):
    bases = [
        base.__name__
        for base in kind.__mro__[1:-1]
        if base in PUBLIC_BASES or (not is_ours(base) and base is not abc.ABC)
    ]
    has_own_signature = is_constructed and any(is_ours(getattr(kind, each)) for each in ("__init__", "__new__"))
    yield name + (signature(kind) if has_own_signature else "") + "".join(f" < {base}" for base in bases[:1])
    members = dict.fromkeys(field.name for field in dataclasses.fields(kind)) if dataclasses.is_dataclass(kind) else {}
    for base in filter(is_ours, reversed(kind.__mro__)):
        members |= dict.fromkeys(attributes(base)) | dict(vars(base))
    for member, value in sorted(members.items()):
        if member[0] != "_" or member in _SPECIAL:
            is_method = inspect.isfunction(value) or isinstance(value, staticmethod)
            yield f"{name}.{member}" + (signature(getattr(kind, member)) if is_method else "")


def describe_module(module):
    for short in module.__all__:
        name, value = f"{module.__name__}.{short}", getattr(module, short)
        if isinstance(value, types.ModuleType):
            yield from describe_module(value) if value.__name__ == name else [f"{name} = {value.__name__}"]
        elif inspect.isclass(value):
            yield from describe_class(name, value)
        else:
            yield name + signature(value)


def describe_commands():
    [commands] = (action for action in new_parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        for action in parser._actions[1:]:
            details = {key: getattr(action, key) for key in ("nargs", "default")} | {
                "choices": list(action.choices or ())
            }
            yield f"$ recio {name} {' '.join(action.option_strings) or action.dest} {details}"


def lines():
    yield from describe_module(recio)
    yield from (f"recio.Loader.stats()[{key!r}]" for key in recio.Loader(GOLDEN / "face", 1).stats())
    yield from describe_module(mx)
    yield from describe_class("recio.mx.io.ImageRecordIter()", _record_iter.RecordIter, is_constructed=False)
    for function, table in (("ImageRecordIter", _settings.CLASSIFICATION), ("ImageDetRecordIter", _settings.DETECTION)):
        for name, (_, default) in sorted(table.items()):
            yield f"recio.mx.io.{function}({name}{'' if default is _settings.REQUIRED else f'={default!r}'})"
    yield from describe_commands()


def framework_lines():
    for name in "torch", "timm", "huggingface":
        yield from describe_module(importlib.import_module(f"recio.{name}"))


if __name__ == "__main__":
    for file, listed in ("public_api.txt", lines()), ("framework_api.txt", framework_lines()):
        Path(__file__).with_name(file).write_text("".join(f"{line}\n" for line in listed))
