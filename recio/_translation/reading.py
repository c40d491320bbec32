"""Recognising another library's step, and reading its arguments without missing one."""

from typing import Any

# The more specific module comes first.
_FAMILIES = {"torchvision.transforms.v2": "v2", "torchvision.transforms": "v1", "timm.data": "timm", "torch.nn": "nn"}
_WITHOUT_EFFECT = ("training", "inplace")


class UntranslatableError(ValueError):
    """Its text says why a step must run in Python."""


class ConflictError(ValueError):
    """A step contradicts the loader's arguments, so running it in Python would not help."""


def identify(step: object) -> tuple[str, str]:
    """The family and the name of its class. A user's subclass has no family."""
    module = f"{type(step).__module__}."
    return next((name for prefix, name in _FAMILIES.items() if module.startswith(f"{prefix}.")), ""), type(
        step
    ).__name__


def is_foreign(step: object) -> bool:
    """Whether it expects what torchvision's steps get, rather than an array."""
    origins = (str(getattr(each, "__module__", "")) for each in (step, *type(step).__mro__))
    return any(origin.partition(".")[0] in ("torchvision", "timm") for origin in origins)


class Arguments:
    """A step's public attributes. One that nobody reads is an argument of another version, or a patched method."""

    def __init__(self, step: object) -> None:
        self._step = step
        self._unread = {name for name in vars(step) if not name.startswith("_") and name not in _WITHOUT_EFFECT}

    def __getitem__(self, name: str) -> Any:
        if not hasattr(self._step, name):
            raise UntranslatableError(f"this version of it has no `{name}`")
        return self.get(name)

    def get(self, name: str, default: Any = None) -> Any:
        self._unread.discard(name)
        return getattr(self._step, name, default)

    def ignore(self, *names: str) -> None:
        self._unread.difference_update(names)

    def take(self, *names: str) -> dict[str, Any]:
        return {name: self[name] for name in names}

    def check_all_read(self) -> None:
        if self._unread:
            raise UntranslatableError(f"recio does not know its `{min(self._unread)}`")
