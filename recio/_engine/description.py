"""The text of `Loader.describe`."""

from recio._data.dataset import Dataset
from recio._engine.config import Config
from recio._transforms import listing


def describe(dataset: Dataset, config: Config, framework: str | None, host_bytes: int, device_bytes: int) -> str:
    pipeline, is_on_gpu = config.pipeline, bool(device_bytes)
    library = framework or ("CuPy" if is_on_gpu else "NumPy")
    lines = [
        f"Source: {dataset!r}",
        "Steps:" if pipeline.listing else "Steps: none",
        *listing.lines(pipeline.listing, is_on_gpu),
        f"Outputs, as {library} arrays on the {'GPU' if is_on_gpu else 'CPU'}:",
    ]
    for index, (output, size) in enumerate(zip(pipeline.outputs, config.sizes, strict=True)):
        name = f"images[{index}]" if pipeline.nest != 0 else "images"
        lines.append(f"  {name}: {(config.batch_size, *output.shape(*size))} {output.element_type}")
    kind = "none" if config.labels.is_absent else config.labels.kind
    on_device = f", and {device_bytes / 1e6:,.0f} MB on the GPU" if is_on_gpu else ""
    return "\n".join(
        [
            *lines,
            f"  labels: {kind}{', with meta' if config.labels.keeps_meta else ''}",
            f"Threads: {config.threads}, with prefetch={config.prefetch}",
            *["Storage: slow, so it is fetched ahead into memory"] * config.fetches,
            f"Memory: at most {host_bytes / 1e6:,.0f} MB{on_device}",
        ]
    )
