"""Each command's call, and what it prints."""

import json
import shlex
from typing import Any

from recio._cpus import thread_count
from recio._formats.flags import Flags
from recio._formats.readers import Source, as_dataset
from recio._order.orders import Shuffle
from recio._tools.bench import bench
from recio._tools.check import check, summary
from recio._tools.files import rec_files
from recio._tools.index import index
from recio._tools.info import info
from recio._tools.merge import merge
from recio._tools.pack import pack
from recio._tools.show import show
from recio._tools.unpack import LIST_NAME, unpack
from recio._wording import counted, printable

SHUFFLES: dict[str, Shuffle] = {"full": True, "blocks": "blocks", "stream": "stream", "none": False}
READING_FLAGS = ("root", "path_column", "label_column", "tags", "segmentation", "paired", "split", "format")


class ProblemsFoundError(Exception):
    """A command found problems in the data. Its text is the report."""


def _source(paths: list[str], options: dict[str, Any]) -> Source:
    """Takes the flags that say how to read it out of the options."""
    flags = Flags.checked(**{name: options.pop(name) for name in READING_FLAGS})
    return paths if flags == Flags() else as_dataset(paths, flags, default="table")


def run_pack(source: str, more: list[str], output: str, **options: Any) -> str:
    packed = pack([source, *more], output, **options)
    parts = packed._catalog.parts
    name = parts[0].path if len(parts) == 1 else f"{parts[0].path} to {parts[-1].path}"
    classes = f" in {counted(len(packed.classes), 'class', 'classes')}" if packed.classes else ""
    megabytes = sum(part.size for part in parts) / 1e6
    return f"{name}: {counted(len(packed), 'image')}{classes}, {megabytes:,.1f} MB"


def run_index(source: str, more: list[str], **options: Any) -> str:
    return str(index([source, *more], **options))


def run_bench(source: str, more: list[str], shuffle: str | None, **options: Any) -> str:
    found = bench(_source([source, *more], options), shuffle=SHUFFLES[shuffle] if shuffle else None, **options)
    shares = ", ".join(f"{stage} {share:.0%}" for stage, share in found.shares.items())
    threads = counted(found.threads, "thread")
    typed = ("URL" if found.is_remote else shlex.quote(source)) + " ..." * bool(more)
    advice = found.advice(thread_count(None), typed) or ["None. More CPUs, or smaller images, would load faster."]
    return "\n".join(
        [
            f"{found.name}: {counted(found.records, 'record')}, {threads}, {found.simd} kernels",
            f"rate         {found.images_per_second:,.0f} images/s, {found.megabytes_per_second:,.0f} MB/s read",
            f"first batch  {found.first_batch_seconds:.2f} s",
            f"memory       {found.peak_memory / 1e6:,.0f} MB at the peak, Python included",
            f"memory_bound {found.memory_bound / 1e6:,.0f} MB",
            *(
                []
                if found.cache_share is None
                else [f"pixel cache  {found.cache_share:.0%} of the images come from it"]
            ),
            f"bottleneck   {found.bottleneck} ({shares})",
            *(f"advice       {line}" for line in advice),
        ]
    )


def run_info(source: str, more: list[str], as_json: bool, **options: Any) -> str:
    found = info(_source([source, *more], options))
    if as_json:
        return json.dumps(found, indent=2)
    return "\n".join(f"{name.replace('_', ' '):17}{_shown(value)}" for name, value in found.items())


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {each:,}" for name, each in value.items())
    if isinstance(value, list):
        return " to ".join(map(_shown, value))
    if isinstance(value, str):
        return printable(value, 1000)
    return f"{value:.0%}" if isinstance(value, float) else f"{value:,}"


def run_check(source: str, more: list[str], repair: str | None, **options: Any) -> str:
    found = check(data := _source([source, *more], options), repair=repair, **options)
    lines = [*map(str, found.problems), summary(found)]
    if found.repaired is not None:
        lines.append(f"{repair}: {counted(found.repaired, 'intact record')}")
    elif found.problems:
        lines.append(
            "`recio check --repair OUT.rec` copies the intact records to a new file."
            if len(rec_files(data) or ()) == 1
            else "`recio check FILE.rec --repair OUT.rec` mends a file; for other data, use `recio pack --skip-bad`."
        )
        raise ProblemsFoundError("\n".join(lines))
    return "\n".join(lines)


def run_show(source: str, more: list[str], output: str, **options: Any) -> str:
    keys = show(_source([source, *more], options), output, **options).info["keys"]
    return f"{output}: {counted(len(keys), 'image')}"


def run_unpack(source: str, folder: str, **options: Any) -> str:
    return f"{folder}: {counted(unpack(source, folder, **options), 'image')}, listed in {LIST_NAME}"


def run_merge(sources: list[str], output: str, **options: Any) -> str:
    return f"{output}: {counted(len(merge(sources, output, **options)), 'image')}"
