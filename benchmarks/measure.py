"""Clocks, and the figures that benchmarks print."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (
            (self.at_least or self.value)
            <= self.value
            <= (self.value if self.at_most is None else self.at_most)
        )

    def __str__(self) -> str:
        line = f"{self.name:<56}{self.value:>10,.{3 if self.value < 1 else 2}f} {self.unit:<12}"
        if self.at_least or self.at_most is not None:
            target = f">= {self.at_least}" if self.at_least else f"<= {self.at_most}"
            line += f"target {target}: {'met' if self.met else 'MISSED'}"
        return line.rstrip()


def percent(flags: Sequence[bool]) -> float:
    """Return the share of the flags that are true, in percent."""
    return 100 * sum(flags) / len(flags)


def ratios(
    own: float, others: Mapping[str, float], unit: str, targets: Mapping[str, float], task: str = ""
) -> Iterator[Figure]:
    yield Figure(f"{task}Kanosa", own, unit)
    for name, cost in others.items():
        yield Figure(f"{task}{name}", cost, unit)
        yield Figure(f"{task}{name} / Kanosa", cost / own, "times", at_least=targets.get(name))


def run(*command: object, cwd: Path | None = None, **variables: str) -> str:
    environment = os.environ | variables
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def run_kanosa(*arguments: object, cwd: Path | None = None, **variables: str) -> str:
    return run(sys.executable, "-m", "kanosa", *arguments, cwd=cwd, **variables)


def cpu_clock() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def wall_seconds(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The least of several runs, which leaves out compiling and a cold disk."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def cpu_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """On one core, with any programs that the work starts."""
    with one_core(), threadpool_limits(1):
        return wall_seconds(work, repeats, cpu_clock)


@contextmanager
def one_core() -> Iterator[None]:
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
