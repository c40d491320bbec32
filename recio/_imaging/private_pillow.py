"""A second copy of Pillow's Python modules, on the same compiled core.

Pillow keeps its settings (LOAD_TRUNCATED_IMAGES, MAX_IMAGE_PIXELS, plug-ins) in module globals, which training
scripts often change. Setting them around each call would race with the user's threads; in a copy they are ours.
"""

import contextlib
import ctypes
import functools
import importlib
import importlib.util
import sys
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING

from recio import _native

_PACKAGE = f"{__name__}_modules"
_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WEBP": "WebP",
    "BMP": "Bmp",
    "GIF": "Gif",
    "PPM": "Ppm",
    "TIFF": "Tiff",
    "AVIF": "Avif",
}


def _import_copy() -> ModuleType:
    original = importlib.import_module("PIL")
    spec = importlib.util.spec_from_file_location(
        _PACKAGE, original.__file__, submodule_search_locations=list(original.__path__)
    )
    assert spec is not None
    assert spec.loader is not None
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[_PACKAGE])
    for compiled in ("_imaging", "_webp", "_avif"):
        with contextlib.suppress(ImportError):  # the last two depend on Pillow's build
            sys.modules[f"{_PACKAGE}.{compiled}"] = importlib.import_module(f"PIL.{compiled}")
    for plugin in _PLUGINS.values():
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(f"{_PACKAGE}.{plugin}ImagePlugin")
    # Their warnings, mostly about metadata, would name no record and repeat every epoch.
    for name, module in list(sys.modules.items()):
        if name.startswith(_PACKAGE) and hasattr(module, "warnings"):
            vars(module)["warnings"] = SimpleNamespace(warn=lambda *arguments, **options: None)
    image = sys.modules[f"{_PACKAGE}.Image"]
    vars(image)["MAX_IMAGE_PIXELS"] = _native.MAX_PIXELS // 2  # Pillow refuses at twice this
    return image


if TYPE_CHECKING:
    from PIL import Image
else:
    Image = _import_copy()

FORMATS = [name for name in _PLUGINS if name in Image.OPEN]


@functools.cache
def silence_libtiff() -> None:
    """libtiff prints its errors before Pillow raises them."""
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL(importlib.import_module("PIL._imaging").__file__).TIFFSetErrorHandler(None)


__all__ = ["FORMATS", "Image", "silence_libtiff"]
