"""`mibook report` as a whole process, beside the time that it announces.

Other named data sets can be given as arguments.
"""

import os
import re
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

TARGETS = {"musk1": 30, "musk2": 90}


def report(name: str, *flags: str) -> tuple[float, float, str]:
    """Seconds by the clock and of processor time, and the announced time."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mibook", "report", name, "--out", folder, *flags]
        start, before = time.perf_counter(), os.times()
        said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        seconds, after = time.perf_counter() - start, os.times()
    used = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return seconds, used, re.findall(r"Expect (.*)\.", said)[0]


if __name__ == "__main__":
    report(
        "musk1", "--folds", "2", "--repeats", "1"
    )  # Compiles the kernels, once per installation.
    print(f"{'data':14}{'seconds':>8}{'CPU':>8}{'target':>8}  announced")
    for name in sys.argv[1:] or TARGETS:
        seconds, used, announced = report(name)
        print(
            f"{name:14}{seconds:8.1f}{used:8.1f}{TARGETS.get(name, ''):>8}  {announced}", flush=True
        )
