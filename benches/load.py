"""Times `topoc.load` against `topoc show` as a process: load.py PATH_OF_THE_BINARY."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import topoc

PRESET = "std/clusters/superpod-h100"
ROUNDS = 101


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def one_round(binary: str, nodes: int) -> list[float]:
    show = [binary, "show", PRESET, "--set", f"nodes={nodes}", "--format", "json"]
    unseen = f'use "{PRESET}" nodes={nodes}'
    return [
        milliseconds(lambda: subprocess.run(show, capture_output=True, check=True)),
        milliseconds(lambda: topoc.load(PRESET, nodes=nodes)),
        milliseconds(lambda: topoc.load(PRESET, nodes=nodes).summary),
        milliseconds(lambda: topoc.loads(unseen)),
    ]


rounds = [one_round(sys.argv[1], nodes) for nodes in range(64, 64 + ROUNDS)]
medians = [statistics.median(times) for times in zip(*rounds)]
names = ["topoc show", "load", "load, with its summary", "loads, of a new text"]
for name, median in zip(names, medians):
    print(f"{name:<24} {median:6.2f} ms {medians[0] / median:5.1f} x")
