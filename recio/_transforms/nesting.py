"""Several outputs of one image, as the lists and dicts in which the user gets them."""

from collections.abc import Callable, Mapping
from typing import Any


def mapped(function: Callable[[Any], Any], nest: Any) -> Any:
    """Tuples become lists, as in torch's collation."""
    kind = type(nest)  # isinstance would look at an attribute, which a stand-in for an image refuses
    if issubclass(kind, Mapping):
        return {name: mapped(function, each) for name, each in nest.items()}
    return [mapped(function, each) for each in nest] if issubclass(kind, list | tuple) else function(nest)


def flattened(nest: Any) -> tuple[list[Any], Any]:
    """Its distinct values, and the same nest with their places among those."""
    values: dict[int, Any] = {}

    def place_of(value: Any) -> int:
        values[id(value)] = value
        return list(values).index(id(value))

    places = mapped(place_of, nest)
    return list(values.values()), places
