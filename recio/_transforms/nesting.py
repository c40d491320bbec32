"""Several outputs of one image, as the lists and dicts in which the user gets them."""

from collections.abc import Callable, Mapping
from typing import Any


def mapped(function: Callable[[Any], Any], nest: Any) -> Any:
    """Tuples become lists, as in torch's collation."""
    kind = type(nest)  # isinstance would look at an attribute, which a stand-in for an image refuses
    if issubclass(kind, Mapping):
        return {name: mapped(function, each) for name, each in nest.items()}
    return [mapped(function, each) for each in nest] if issubclass(kind, list | tuple) else function(nest)


def mapped_beside(function: Callable[[Any], Any], nest: Any, twin: Any) -> Any:
    """Where the twin has an array, the nest's value counts as one, even if it is a list of as many rows."""
    if isinstance(nest, Mapping) and isinstance(twin, Mapping):
        return {name: mapped_beside(function, each, twin.get(name)) for name, each in nest.items()}
    if isinstance(nest, list) and isinstance(twin, list) and len(nest) == len(twin):
        return [mapped_beside(function, *pair) for pair in zip(nest, twin, strict=True)]
    is_rows = isinstance(nest, list) and len(nest) == len(getattr(twin, "shape", ()) and twin)
    return function(nest) if is_rows and all(getattr(each, "ndim", 0) != 4 for each in nest) else mapped(function, nest)


def flattened(nest: Any) -> tuple[list[Any], Any]:
    """Its distinct values, and the same nest with their places among those."""
    values: dict[int, Any] = {}

    def place_of(value: Any) -> int:
        values[id(value)] = value
        return list(values).index(id(value))

    places = mapped(place_of, nest)
    return list(values.values()), places
