"""The commands' flags and help."""

import argparse
from collections.abc import Callable

import recio
from recio._cli import commands as run
from recio._codecs.decoding import WHITE
from recio._formats.sources import FORMATS
from recio._tools.bench import RECIPES
from recio.mx import _im2rec

_SOURCE = (
    "a .rec, tars, a folder of images, a table, a COCO, YOLO or VOC set, a pattern such as 'train-*.rec', or a URL"
)


def _add_sources(flag: Callable[..., object], meaning: str = _SOURCE) -> None:
    flag("source", metavar="SOURCE", help=meaning)
    flag("more", nargs="*", default=[], metavar="SOURCE", help="more of them, which form one data set")


def _add_reading(flag: Callable[..., object]) -> None:
    _add_sources(flag)
    flag("--format", choices=FORMATS, help="the reader (default: by the source's name or layout)")
    flag("--split", metavar="NAME", help="which of several to take, such as train")
    flag("--root", metavar="FOLDER", help="where a list's paths start (default: its own folder)")
    flag("--path-column", metavar="COLUMN", help="the column of images, by its header or its number from 1")
    flag(
        "--label-column", action="append", metavar="COLUMN", help="that of labels; repeat it for a vector; '' for none"
    )
    flag("--tags", metavar="SEPARATOR", help="the label column holds several tags, which become a multi-hot vector")
    flag(
        "--segmentation", metavar="FOLDER", help="each image's map of class ids; or a table's column, or a tar's member"
    )
    flag("--paired", metavar="FOLDER", help="each image's second picture; or a table's column, or a tar's member")


def _background(text: str) -> list[int] | None:
    return None if text == "none" else list(map(int, text.split(",")))


def _add_value_range(flag: Callable[..., object]) -> None:
    flag("--value-range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="the deep samples that become 0 and 255")


def _add_background(flag: Callable[..., object]) -> None:
    meaning = "the level or R,G,B under transparent pixels (default 255); none drops alpha"
    flag("--background", type=_background, default=WHITE, metavar="COLOR", help=meaning)


def new_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("recio", description="Tools for RecordIO (.rec) image files.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"recio {recio.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, function: Callable[..., str], summary: str, example: str) -> Callable[..., object]:
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example: {example}",
            allow_abbrev=False,
        )
        command.set_defaults(run=function)
        if name not in ("info", "show", "unpack"):
            command.add_argument("--threads", type=int, metavar="N", help="default: the CPUs this process may use")
        return command.add_argument

    flag = add("pack", run.run_pack, "pack a data set into a .rec", "recio pack photos train.rec --resize 256")
    _add_reading(flag)
    flag("output", metavar="OUT.rec", help="its .idx, .rix and .classes.txt are written beside it")
    flag("--classes", metavar="FILE", help="number the classes as in this .classes.txt")
    flag("--meta", action="store_true", help="keep each image's name, and a table's other columns")
    flag("--shuffle", action="store_true", help="store the images in a random order")
    flag("--val-fraction", type=float, default=0, metavar="0-1", help="put this share of each class into OUT_val.rec")
    flag("--seed", type=int, default=0, help="for --shuffle and --val-fraction")
    flag("--shards", type=int, default=1, metavar="N", help="write OUT-00000.rec and so on")
    flag("--only-shard", type=int, metavar="K", help="write only this one of the shards, counted from 0")
    flag("--encoding", choices=["jpg", "png"], help="re-encode in this format; PNG is lossless")
    flag("--standardize", action="store_true", help="re-encode only EXIF-turned images and those that load slowly")
    flag("--resize", type=int, metavar="PIXELS", help="re-encode with this shorter side")
    flag("--quality", type=int, metavar="1-100", help="re-encode at this JPEG quality (default 95)")
    flag("--center-crop", action="store_true", help="re-encode the central square")
    _add_background(flag)
    _add_value_range(flag)
    flag("--skip-bad", action="store_true", help="leave out unreadable images instead of stopping")
    flag("--force", action="store_true", help="replace existing output files")
    flag("--quiet", action="store_true", help="no progress bar or hints")

    flag = add(
        "index",
        run.run_index,
        "write the .rix or .tix that speeds up loading, and a missing .idx",
        "recio index train.rec",
    )
    _add_sources(flag, "a .rec or tar, a pattern such as 'train-*.rec', or a folder of shards")
    flag("--rebuild", action="store_true", help="replace the .idx with a list of all intact records")
    flag("--quiet", action="store_true", help="no progress bar")

    flag = add(
        "bench", run.run_bench, "measure how fast a data set loads here, and why", "recio bench train.rec --recipe val"
    )
    _add_reading(flag)
    flag(
        "--recipe",
        choices=RECIPES,
        default="train",
        help="random crop and flip (default), resize and centre crop, or flip alone",
    )
    flag("--size", type=int, default=224, metavar="PIXELS", help="the crop's side (default 224)")
    flag("--batch-size", type=int, default=128, metavar="N", help="default 128")
    flag("--shuffle", choices=run.SHUFFLES, help="default: full, or stream for a URL")
    flag("--seconds", type=float, default=5, help="how long to measure (default 5)")
    flag("--pixel-cache", type=float, metavar="BYTES", help="keep decoded images, as in 8e9; an epoch fills it first")
    flag("--draft", action="store_true", help="decode large JPEGs at 1/2, 1/4 or 1/8 of their size")
    _add_value_range(flag)

    flag = add("info", run.run_info, "describe a data set", "recio info train.rec --json")
    _add_reading(flag)
    flag("--json", dest="as_json", action="store_true", help="print JSON")

    flag = add("check", run.run_check, "list every problem of a data set", "recio check train.rec --repair mended.rec")
    _add_reading(flag)
    flag("--repair", metavar="OUT.rec", help="copy the intact records that the .idx lists to a new file")
    flag("--force", action="store_true", help="replace existing output files")
    flag("--quiet", action="store_true", help="no progress bar")

    flag = add("show", run.run_show, "draw a contact sheet", "recio show train.rec sheet.png --classes cat dog --crop")
    _add_reading(flag)
    flag("output", metavar="OUT.png")
    flag("--keys", nargs="+", default=[], metavar="KEY", help="show these records")
    flag("--classes", nargs="+", default=[], metavar="CLASS", help="choose from these classes, by name or number")
    flag("--count", type=int, default=24, metavar="N", help="how many to choose at random (default 24)")
    flag("--crop", action="store_true", help="through the training crop and flip")
    flag("--seed", type=int, default=0, help="for the choice and the crop")
    flag("--no-exif", dest="exif", action="store_false", help="show the images as they are stored")
    _add_background(flag)
    _add_value_range(flag)
    flag("--font", metavar="FILE.ttf", help="for class names that are not ASCII")
    flag("--force", action="store_true", help="replace an existing sheet")

    flag = add("unpack", run.run_unpack, "extract class folders and a list", "recio unpack train.rec images")
    flag("source", metavar="SOURCE", help=_SOURCE)
    flag("folder", metavar="FOLDER", help="must be new or empty")
    flag("--quiet", action="store_true", help="no progress bar")

    flag = add(
        "merge", run.run_merge, "join .rec files without re-encoding", "recio merge a.rec b.rec -o all.rec --renumber"
    )
    flag("sources", nargs="+", metavar="SOURCE", help=_SOURCE)
    flag("-o", "--output", required=True, metavar="OUT.rec")
    flag("--renumber", action="store_true", help="give each file's classes or identities numbers of their own")
    flag("--force", action="store_true", help="replace existing output files")
    flag("--quiet", action="store_true", help="no progress bar")

    im2rec = commands.add_parser(
        "im2rec", help="MXNet's im2rec.py", epilog="example: recio im2rec train photos --list --recursive"
    )
    im2rec.set_defaults(run=_im2rec.run)
    _im2rec.add_arguments(im2rec)
    return parser
