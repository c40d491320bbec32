"""The base classes of the steps that users list."""

from abc import ABC, abstractmethod

from recio._transforms.core import Step


class Transform:
    """A step of a transform list. Its public attributes are its checked arguments."""

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_")
        return f"{type(self).__name__}({arguments})"


class NativeTransform(Transform, ABC):
    """A step that runs in C."""

    @abstractmethod
    def _core_steps(self) -> list[Step]: ...
