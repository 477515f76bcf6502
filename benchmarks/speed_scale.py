"""Start-up times, and the time and peak memory of large jobs, each in a process of its own."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

FIRST_CALL = "import mibook; mibook.pairwise_distances([[[0.0]], [[1.0]]])"
LARGE = """
import sys, numpy as np, mibook
n_bags, rng = int(sys.argv[1]), np.random.default_rng(0)
bags = mibook.Bags([rng.normal(size=(100, 128)) for _ in range(n_bags)])
if sys.argv[2] == "smd":
    mibook.pairwise_distances(bags)
else:
    mibook.instance_scores(bags, np.arange(n_bags) % 2, method="wilcoxon")
"""


def measure(*arguments: str, **variables: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of one Python process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], env=os.environ | variables, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {arguments}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e9


def main() -> None:
    with TemporaryDirectory() as empty:
        for name, arguments, rounds in (
            ("import mibook", ("-c", "import mibook"), 5),
            ("mibook --help", ("-m", "mibook", "--help"), 5),
            ("first distance call, compiling", ("-c", FIRST_CALL), 1),
            ("first distance call, later processes", ("-c", FIRST_CALL), 5),
        ):
            seconds = min(measure(*arguments, NUMBA_CACHE_DIR=empty)[0] for _ in range(rounds))
            print(f"{name:52}{seconds:8.2f} s", flush=True)
    for job in ("smd", "wilcoxon"):
        measure("-c", LARGE, "20", job)  # Compiles.
        for n_bags in (200, 2000):
            seconds, gigabytes = measure("-c", LARGE, str(n_bags), job)
            name = f"{job}, {100 * n_bags:,} instances × 128 in {n_bags:,} bags"
            print(f"{name:52}{seconds:8.2f} s{gigabytes:7.2f} GB", flush=True)


if __name__ == "__main__":
    main()
