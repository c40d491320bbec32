"""recio bench: how fast a user's own data loads on their own machine, and what holds it back."""

import resource
import sys
import time
from typing import NamedTuple

from recio import _native
from recio._arguments import one_of
from recio._codecs.decoding import ValueRange
from recio._codecs.pillow_codec import describe_image
from recio._cpus import thread_count
from recio._engine.pixel_cache import bytes_for_all
from recio._formats.readers import Source, as_dataset
from recio._loader import Loader
from recio._order.orders import Shuffle
from recio._wording import counted
from recio.transforms import CenterCrop, RandomHorizontalFlip, RandomResizedCrop, Resize

RECIPES = ("train", "val", "flip")
_MOST_ADVISED_CACHE_BYTES, _DRAFT_FROM = 200e9, 5  # times the crop's side
_STAGES = {"network": "network", "read": "reading", "decode": "decoding", "resample": "resampling"}


class Measurement(NamedTuple):
    name: str
    is_packed: bool
    records: int
    threads: int
    simd: str
    images_per_second: float
    megabytes_per_second: float
    first_batch_seconds: float
    peak_memory: int
    memory_bound: int
    shares: dict[str, float]  # of the workers' time, by stage
    fallback_share: float
    rix_share: float
    skipped: int
    shuffle: Shuffle
    is_remote: bool = False
    requests_per_second: float = 0
    cache_share: float | None = None  # of the images, with a cache
    cache_bytes_for_all: int | None = None
    draft_would_help: bool = False

    @property
    def bottleneck(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)

    def advice(self, usable_cpus: int, source: str) -> list[str]:
        """`source` is as the user would type it."""
        advice = []
        if self.skipped:
            advice.append(
                f"{counted(self.skipped, 'record is', 'records are')} bad. "
                'Repack the file, or load it with on_error="skip".'
            )
        if self.shares.get("network", 0) > 0.2:
            remedies = ['use shuffle="stream" (--shuffle stream)'] * (self.shuffle is True)
            remedies += ["pass a `cache` to RecordFile", "run in the bucket's region"] * self.is_remote
            advice.append(
                f"The workers wait for the network, at {self.requests_per_second:,.0f} requests a second: "
                f"{', or '.join([*remedies, 'repack with --resize'])}."
            )
        elif self.shares["reading"] > 0.3:
            blocks = 'try shuffle="blocks" (--shuffle blocks), ' if self.shuffle is True else ""
            advice.append(f"The workers wait for storage: {blocks}use a faster disk, or repack with --resize.")
        elif self.threads < usable_cpus:
            advice.append(f"Use more threads: this process may use {usable_cpus} CPUs.")
        if self.fallback_share > 0.01:
            advice.append(
                f"{self.fallback_share:.0%} of the images (WebP, TIFF and the like) take the slow path. "
                "If they are photographs, repack them with `recio pack --standardize`."
            )
        if self.rix_share < (1 - self.fallback_share) / 2:
            command = f"index {source}" if self.is_packed else f"pack {source} OUT.rec"
            command = "index FILE.rec` on a local copy and upload the `.rix" if self.is_remote else command
            advice.append(f"Run `recio {command}`: a .rix lets the decoder jump to each crop.")
        if self.draft_would_help:
            advice.append(
                "The photographs are far larger than the crop: draft=True (--draft) decodes them at a smaller size."
            )
        if (
            self.cache_bytes_for_all
            and self.shares["decoding"] > 0.3
            and self.cache_bytes_for_all < _MOST_ADVISED_CACHE_BYTES
        ):
            size = f"{self.cache_bytes_for_all / 1e6:,.0f} MB"
            advice.append(
                f"A pixel_cache (--pixel-cache) of about {size} would hold all records, so that none is decoded twice."
            )
        return advice


def bench(
    source: Source,
    *,
    recipe: str = "train",
    size: int = 224,
    batch_size: int = 128,
    shuffle: Shuffle | None = None,
    threads: int | None = None,
    seconds: float = 5,
    pixel_cache: float | None = None,
    draft: bool = False,
    value_range: ValueRange = None,
) -> Measurement:
    if not seconds > 0:
        raise ValueError(f"seconds must be above 0, not {seconds}")
    transforms: dict[str, list[object]] = {
        "train": [RandomResizedCrop(size), RandomHorizontalFlip()],
        "val": [Resize(round(size / 0.875)), CenterCrop(size)],
        "flip": [RandomHorizontalFlip()],
    }
    threads = thread_count(threads)
    opened = time.perf_counter()
    dataset = as_dataset(source)
    if shuffle is None:
        shuffle = "stream" if dataset._catalog.is_remote else True
    # A new order each run, or the second would find the first one's records in the page cache.
    with Loader(
        dataset,
        batch_size,
        transform=transforms[one_of("recipe", recipe, RECIPES)],
        shuffle=shuffle,
        seed=time.time_ns(),
        threads=threads,
        labels=None if dataset._labelling.lacks_labels else "vector",
        on_error="skip",
        max_errors=sys.maxsize,
        value_range=value_range,
        pixel_cache=pixel_cache,
        draft=draft,
    ) as loader:
        batches = (batch for _ in range(sys.maxsize) for batch in loader)
        next(batches)
        first_batch_seconds = time.perf_counter() - opened
        for _ in range(len(loader) - 1 if pixel_cache else 0):  # the first epoch fills it
            next(batches)
        start, before = time.perf_counter(), loader.stats()
        for _ in batches:
            if (elapsed := time.perf_counter() - start) >= seconds:
                break
        done = {name: value - before[name] for name, value in loader.stats().items()}
        config = loader._config
        cache_bytes_for_all = bytes_for_all(config.catalog, config.pipeline.lead, config.labels)
        jpeg_sides = config.catalog.sampled(8, lambda position: _side_if_jpeg(config.catalog.record(position)[3]))
    decoded = done["images_decoded"]
    busy = sum(done[f"{stage}_seconds"] for stage in _STAGES)
    return Measurement(
        name=loader.dataset._catalog.name,
        is_packed=all(part.file() for part in dataset._catalog.parts),
        records=len(loader.dataset),
        threads=threads,
        simd=_native.SIMD,
        images_per_second=(decoded + done["pixel_cache_hits"]) / elapsed,
        megabytes_per_second=done["bytes_read"] / elapsed / 1e6,
        first_batch_seconds=first_batch_seconds,
        peak_memory=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        memory_bound=loader.memory_bound,
        shares={
            name: done[f"{stage}_seconds"] / busy
            for stage, name in _STAGES.items()
            if stage != "network" or done["requests"] or done["network_seconds"]
        },
        fallback_share=done["pillow_fallbacks"] / max(decoded, 1),
        rix_share=done["rix_hits"] / decoded if decoded else 1,
        skipped=int(loader.stats()["skipped"]),
        shuffle=shuffle,
        is_remote=dataset._catalog.is_remote,
        requests_per_second=done["requests"] / elapsed,
        cache_share=done["pixel_cache_hits"] / (decoded + done["pixel_cache_hits"]) if pixel_cache else None,
        cache_bytes_for_all=cache_bytes_for_all,
        draft_would_help=not draft
        and recipe != "flip"
        and 2 * sum(side > _DRAFT_FROM * size for side in jpeg_sides) > len(jpeg_sides),
    )


def _side_if_jpeg(data: bytes) -> int:
    width, height, _, kind = describe_image(data)
    return min(width, height) * kind.endswith("JPEG")
