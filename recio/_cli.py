"""The `recio` command."""

import argparse
import logging
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tqdm.contrib.logging import logging_redirect_tqdm

import recio
from recio._cpus import thread_count
from recio._errors import RecioError
from recio._order.orders import Shuffle
from recio._tools.bench import RECIPES, bench
from recio._tools.index import index
from recio._tools.pack import pack
from recio.mx import _im2rec

_BAD_DATA, _BAD_CALL, _INTERRUPTED = 1, 2, 130
_SHUFFLES: dict[str, Shuffle] = {"full": True, "blocks": "blocks", "none": False}


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    command, run = options.pop("command"), options.pop("run")
    log = logging.getLogger("recio")
    log.setLevel(logging.WARNING if options.get("quiet") else logging.INFO)
    # So that a scheduler's SIGTERM also removes half-written files.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with logging_redirect_tqdm([log]), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
            print(run(**options))
    except (RecioError, OSError, MemoryError, ValueError) as error:
        print(f"recio {command}: {str(error) or 'out of memory'}", file=sys.stderr)
        return _BAD_CALL if type(error) is ValueError else _BAD_DATA
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _pack(source: str, output: str, **options: Any) -> str:
    packed = pack(source, output, **options)
    size = Path(output).stat().st_size
    return f"{output}: {len(packed):,} images in {packed.num_classes:,} classes, {size / 1e6:,.1f} MB"


def _index(source: str, **options: Any) -> str:
    indexed = index(source, **options)
    names = " and ".join(map(str, indexed.written))
    return f"{names}: {indexed.records:,} records, {indexed.native_records:,} with seek points"


def _bench(source: str, shuffle: str, **options: Any) -> str:
    found = bench(source, shuffle=_SHUFFLES[shuffle], **options)
    shares = ", ".join(f"{stage} {share:.0%}" for stage, share in found.shares.items())
    advice = found.advice(thread_count(None)) or ["None. More CPUs, or smaller images, would load faster."]
    return "\n".join(
        [
            f"{source}: {found.records:,} records, {found.threads} threads, {found.simd} kernels",
            f"rate         {found.images_per_second:,.0f} images/s, {found.megabytes_per_second:,.0f} MB/s read",
            f"first batch  {found.first_batch_seconds:.2f} s",
            f"memory       {found.peak_memory / 1e6:,.0f} MB at the peak, Python included",
            f"memory_bound {found.memory_bound / 1e6:,.0f} MB",
            f"bottleneck   {found.bottleneck} ({shares})",
            *(f"advice       {line}" for line in advice),
        ]
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("recio", description="Tools for RecordIO (.rec) image files.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"recio {recio.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, run: Callable[..., str], summary: str, example: str) -> Callable[..., object]:
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example: {example}",
            allow_abbrev=False,
        )
        command.set_defaults(run=run)
        command.add_argument("--threads", type=int, metavar="N", help="default: the CPUs this process may use")
        return command.add_argument

    flag = add(
        "pack",
        _pack,
        "pack a folder of class folders into a .rec",
        "recio pack photos train.rec --resize 256",
    )
    flag("source", metavar="FOLDER", help="holds one folder of images for each class")
    flag("output", metavar="OUT.rec", help="its .idx, .rix and .classes.txt are written beside it")
    flag("--resize", type=int, metavar="PIXELS", help="re-encode with this shorter side")
    flag("--quality", type=int, metavar="1-100", help="re-encode at this JPEG quality (default 95)")
    flag("--center-crop", action="store_true", help="re-encode the central square")
    flag("--skip-bad", action="store_true", help="leave out unreadable images instead of stopping")
    flag("--force", action="store_true", help="replace existing output files")
    flag("--quiet", action="store_true", help="no progress bar or hints")

    flag = add("index", _index, "write the .rix that speeds up loading, and a missing .idx", "recio index train.rec")
    flag("source", metavar="FILE.rec")
    flag("--rebuild", action="store_true", help="replace the .idx with a list of all intact records")
    flag("--quiet", action="store_true", help="no progress bar")

    flag = add("bench", _bench, "measure how fast a .rec loads here, and why", "recio bench train.rec --recipe val")
    flag("source", metavar="FILE.rec")
    flag(
        "--recipe",
        choices=RECIPES,
        default="train",
        help="random crop and flip (default), resize and centre crop, or flip alone",
    )
    flag("--size", type=int, default=224, metavar="PIXELS", help="the crop's side (default 224)")
    flag("--batch-size", type=int, default=128, metavar="N", help="default 128")
    flag("--shuffle", choices=_SHUFFLES, default="full", help="default full")
    flag("--seconds", type=float, default=5, help="how long to measure (default 5)")
    im2rec = commands.add_parser(
        "im2rec", help="MXNet's im2rec.py", epilog="example: recio im2rec train photos --list --recursive"
    )
    im2rec.set_defaults(run=_im2rec.run)
    _im2rec.add_arguments(im2rec)
    return parser
