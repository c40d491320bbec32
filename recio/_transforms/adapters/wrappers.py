"""Callables that only pass the image on to their steps, as DINO's augmentation and torchvision's reference presets do.

One is run once on a stand-in for the image, and sees stand-ins for all else but plain values. If it only hands that to
some steps and returns the results, it is those steps. Any other use of a stand-in, such as a draw from `random`, leaves
it in Python as it is.
"""

import builtins
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from types import CellType, FunctionType, MappingProxyType, MethodType, SimpleNamespace
from typing import Any, NoReturn

from recio._transforms.adapters.reading import identify
from recio._transforms.adapters.tree import Fork, Node, Unfold
from recio._transforms.calls import Call, TorchCall
from recio._transforms.nesting import flattened

_BUILTINS = ("range", "len", "list", "tuple", "dict", "zip", "enumerate", "map", "reversed")
_MOST_CALLS, _MOST_VIEWS = 1000, 64
# Their calls and what those hold are known better than a run could tell.
_KNOWN_FAMILIES = ("v1", "v2", "timm")


@dataclass(frozen=True)
class ConvertMode:
    """What `image.convert("RGB")` is as a step."""

    mode: str

    def __call__(self, image: Any) -> Any:
        return image.convert(self.mode)


class _OtherUseError(BaseException):
    """A stand-in was used otherwise. It is no Exception, so that the user's own `except` lets it pass."""


def _refuse(*arguments: object) -> NoReturn:
    raise _OtherUseError


class _StandIn:
    """What it stands for is in its run's table, so that it has no attribute to look at."""

    __slots__ = ()
    __getattribute__ = __setattr__ = __bool__ = __eq__ = __ne__ = __format__ = __repr__ = _refuse


class _Run:
    def __init__(self) -> None:
        self.paths: dict[int, tuple[int, ...]] = {}  # of each image: the calls that led to it
        self.steps: list[Any] = []  # of each call
        self.target, self._kept = _StandIn(), list[object]()

    def image(self, path: tuple[int, ...]) -> Any:
        def attribute(image: object, name: str) -> Any:
            return (lambda mode: self._called(ConvertMode(mode), image)) if name == "convert" else _refuse()

        self._kept.append(image := type("Image", (_StandIn,), {"__getattribute__": attribute, "__slots__": ()})())
        self.paths[id(image)] = path
        return image

    def stand_in(self, value: Any) -> Any:
        if type(value) in (type(None), bool, int, float, str):
            return value
        if type(value) in (list, tuple):
            return tuple(map(self.stand_in, value))
        if type(value) is dict:
            return MappingProxyType({name: self.stand_in(each) for name, each in value.items()})
        if not callable(value) or isinstance(value, type):
            return _StandIn()
        return type("Step", (_StandIn,), {"__call__": lambda _, *given: self._called(value, *given), "__slots__": ()})()

    def owner(self, real: object) -> Any:
        def attribute(_: object, name: str) -> Any:
            is_computed = isinstance(inspect.getattr_static(real, name, None), property) or name[:2] == "__"
            return _refuse() if is_computed else self.stand_in(getattr(real, name))

        return type("Owner", (_StandIn,), {"__getattribute__": attribute, "__slots__": ()})()

    def _called(self, step: Any, image: object = None, *others: object) -> Any:
        if (
            id(image) not in self.paths
            or len(self.steps) == _MOST_CALLS
            or any(each is not self.target for each in others)
        ):
            _refuse()
        self.steps.append(step)
        result = self.image((*self.paths[id(image)], len(self.steps) - 1))
        return (result, self.target) if others else result


def unfold(call: Call, unfold_step: Unfold) -> list[Node] | None:
    if (
        identify(call.step)[0] in _KNOWN_FAMILIES
        or isinstance(call.step, ConvertMode)
        or not (bound := _code_of(call.step))
    ):
        return None
    try:
        images, nest = flattened(_result_of(*bound, run := _Run()))
        paths = [run.paths[id(image)] for image in images]
    except (_OtherUseError, Exception):
        return None
    shared = [column[0] for column in itertools.takewhile(lambda each: len(set(each)) == 1, zip(*paths, strict=False))]
    own = [path[len(shared) :] for path in paths]
    is_each_once = sorted(number for path in (shared, *own) for number in path) == list(range(len(run.steps)))
    if not is_each_once or not 1 <= len(paths) <= _MOST_VIEWS or any(step is call.step for step in run.steps):
        return None

    def nodes_of(path: Any) -> list[Node]:
        return [node for number in path for node in unfold_step(TorchCall(run.steps[number]))]

    start, views = nodes_of(shared), list(map(nodes_of, own))
    return start if nest == 0 else [Fork(call, start, views, nest)]


def rebound(function: FunctionType, replace: Callable[[Any], Any], names: dict[str, Any]) -> FunctionType:
    """The function with these globals, and with what `replace` makes of its defaults and its closure."""
    cells = tuple(CellType(replace(cell.cell_contents)) for cell in function.__closure__ or ())
    twin = FunctionType(function.__code__, names, None, tuple(map(replace, function.__defaults__ or ())), cells)
    twin.__kwdefaults__ = {name: replace(value) for name, value in (function.__kwdefaults__ or {}).items()}
    return twin


def _code_of(step: Any) -> tuple[FunctionType, tuple[object, ...]] | None:
    """The function that a call of it runs, and its `self` if it has one."""
    function = step if isinstance(step, FunctionType | MethodType) else step.__call__
    if getattr(function, "__module__", "").startswith("torch.nn"):
        has_hooks = any(vars(step).get(name) for name in ("_forward_hooks", "_forward_pre_hooks"))
        function = None if has_hooks else step.forward
    if isinstance(function, MethodType) and isinstance(function.__func__, FunctionType):
        return function.__func__, (function.__self__,)
    return (function, ()) if isinstance(function, FunctionType) else None


class _Globals(dict[str, Any]):
    def __init__(self, real: dict[str, Any], run: _Run) -> None:
        super().__init__(__builtins__={name: getattr(builtins, name) for name in _BUILTINS})
        self._seen = SimpleNamespace(real=real, run=run)

    def __missing__(self, name: str) -> Any:
        return self._seen.run.stand_in(self._seen.real[name])


def _result_of(function: FunctionType, owners: tuple[object, ...], run: _Run) -> Any:
    twin = rebound(function, run.stand_in, names := _Globals(function.__globals__, run))
    cells, second = (
        [cell.cell_contents for cell in twin.__closure__ or ()],
        list(inspect.signature(twin).parameters.values())[len(owners) + 1 :][:1],
    )
    takes_target = any(
        each.name == "target" or (each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD)
        for each in second
    )
    result = twin(*map(run.owner, owners), run.image(()), *[run.target] * takes_target)
    has_state = len(names) > 1 or any(
        cell.cell_contents is not old for cell, old in zip(twin.__closure__ or (), cells, strict=True)
    )
    if has_state or (takes_target and (len(result) != 2 or result[1] is not run.target)):
        _refuse()
    return result[0] if takes_target else result
