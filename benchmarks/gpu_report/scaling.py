"""The loader's rate with 1 to 16 threads, into host memory and onto the GPU."""

from collections.abc import Callable

from benchmarks.gpu_report.settings import THREAD_COUNTS, Settings, cpu_count
from benchmarks.gpu_report.timing import seconds_per_call, training_loader
from benchmarks.measure import endless

_ROUND = 8  # more batches than are made ahead


def _print_rates(settings: Settings, device: str, wait: Callable[[], object]) -> float:
    rates = []
    for threads in THREAD_COUNTS:
        with training_loader(settings, threads=threads, device=device) as loader:
            seconds = seconds_per_call(endless(loader).__next__, wait, settings.sizes.seconds, _ROUND)
        rates.append(loader.batch_size / seconds)
        print(f"| {device} | {threads} | {rates[-1]:,.0f} | {rates[-1] / rates[0]:.1f} |")
    return max(rates)


def main(settings: Settings) -> None:
    print(f"Random resized crop, flip and normalisation to float16, on {cpu_count()} CPUs.\n")
    print("| Device | Threads | Images/s | Times one thread |\n| --- | ---: | ---: | ---: |")
    on_host = _print_rates(settings, "cpu", lambda: None)
    on_gpu = _print_rates(settings, "cuda", settings.import_cupy().cuda.runtime.deviceSynchronize)
    print(f"\nAt best {on_host:,.0f} images/s into host memory, and {on_gpu:,.0f} onto the GPU.")


if __name__ == "__main__":
    main(Settings.of_this_part())
