"""Timing, memory and reporting, shared by the benchmarks."""

import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence


def best_time(
    run: Callable[[], object], repeats: int = 5, clock: Callable = time.perf_counter
) -> float:
    """Return the least time of several runs, in seconds; wall time by default."""
    times = []
    for _ in range(repeats):
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def peak_memory(run: Callable[[], object]) -> float:
    """Return the most memory that Python and NumPy hold at once in a run, in MB."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def process_peak() -> float:
    """Return the most memory that this whole process has held, in MB."""
    import resource  # which Windows lacks

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def report(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()
