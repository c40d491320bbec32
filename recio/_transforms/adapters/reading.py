"""Recognising another library's step, and reading its arguments without missing one."""

import inspect
from types import FunctionType
from typing import Any

from recio._transforms.form import ConflictError, UntranslatableError

__all__ = ["Arguments", "ConflictError", "UntranslatableError", "identify", "packages_of"]

# The more specific module comes first.
_FAMILIES = {
    "torchvision.transforms.v2": "v2",
    "torchvision.transforms": "v1",
    "timm.data": "timm",
    "torch.nn": "nn",
    **{name: name for name in ("albumentations", "transformers", "open_clip", "lightly")},
}
_WITHOUT_EFFECT = ("training", "inplace")
# What a subclass may have of its own, and still be its parent. The libraries' metaclasses add the last ones.
_HARMLESS = {
    *("__init__", "__doc__", "__module__", "__repr__", "__str__", "extra_repr", "__dict__", "__weakref__"),
    *("__annotations__", "__firstlineno__", "__static_attributes__", "__parameters__", "__slotnames__"),
    *("__abstractmethods__", "_abc_impl", "InitSchema", "get_transform_init_args_names"),
}


def packages_of(step: object) -> set[str]:
    """Those that it, its class or any base class comes from."""
    return {str(getattr(each, "__module__", "")).partition(".")[0] for each in (step, *type(step).__mro__)}


def identify(step: object) -> tuple[str, str]:
    """The family and the name of the library's class whose behaviour it has. Without one, the family is empty."""
    kind = _library_class(step)
    if kind is None or _is_changed(step, kind):
        return "", getattr(step, "__name__", type(step).__name__)
    return _family_of(kind), kind.__name__


class Arguments:
    """A step's public attributes. One that nobody reads is an argument of another version."""

    def __init__(self, step: object) -> None:
        self.step, kind = step, _library_class(step)
        self._unread = {name for name in getattr(step, "__dict__", ()) if name[0] != "_"} - {*_WITHOUT_EFFECT}
        if kind and kind is not type(step):  # a subclass may keep notes of its own
            self._unread &= inspect.signature(kind.__init__).parameters.keys()  # type: ignore[misc]

    def __getitem__(self, name: str) -> Any:
        if not hasattr(self.step, name):
            raise UntranslatableError(f"this version of it has no `{name}`")
        return self.get(name)

    def get(self, name: str, default: Any = None) -> Any:
        self._unread.discard(name)
        return getattr(self.step, name, default)

    def ignore(self, *names: str) -> None:
        self._unread.difference_update(names)

    def take(self, *names: str) -> dict[str, Any]:
        return {name: self[name] for name in names}

    def expect(self, **values: Any) -> None:
        """Arguments that recio follows only where they have these values, or in a version without them."""
        for name, value in values.items():
            if (found := self.get(name, value)) != value:
                raise UntranslatableError(f"its `{name}` is {found!r:.40}")

    def has_only(self, *names: str) -> bool:
        return self._unread <= set(names)

    def check_all_read(self) -> None:
        if self._unread:
            raise UntranslatableError(f"recio does not know its `{min(self._unread)}`")


def _family_of(value: object) -> str:
    module = f"{getattr(value, '__module__', '')}."
    return next((name for prefix, name in _FAMILIES.items() if module.startswith(f"{prefix}.")), "")


def _library_class(step: object) -> type | None:
    return next(filter(_family_of, type(step).__mro__), None)


def _is_changed(step: object, kind: type) -> bool:
    """Whether a subclass, the object or a patch puts something else in the place of what the library's class has."""
    bases = type(step).__mro__
    replaced = {name: value for base in bases[: bases.index(kind)] for name, value in vars(base).items()}
    if any(
        hasattr(kind, name) and value is not getattr(kind, name) and not _family_of(getattr(value, "__func__", value))
        for name, value in replaced.items()
        if name not in _HARMLESS
    ):
        return True
    own = getattr(step, "__dict__", {})
    is_table = "_AUGMENTATION_SPACE" in own
    if (
        is_table
        or any(inspect.isroutine(getattr(kind, name, None)) for name in own)
        or any(own.get(hooks) for hooks in ("_forward_hooks", "_forward_pre_hooks"))
    ):
        return True
    methods = (each for each in vars(kind).values() if isinstance(each, FunctionType) and each.__name__ != "__init__")
    return not all(map(_family_of, methods))
