"""One command's wall time and peak memory, its child processes included."""

import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.instances.catalogue import REPOSITORY

MEMORY_CAP_MB = 8000
SAMPLE_SECONDS = 0.1


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    exit_code: int
    output: str
    stopped: str | None
    """Why it was killed, if it was."""


def measure(
    command: Sequence[str | Path], timeout: float, cap_mb: float = MEMORY_CAP_MB
) -> Measured:
    with tempfile.TemporaryFile() as log:
        began = time.monotonic()
        process = subprocess.Popen(
            command, cwd=REPOSITORY, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        watch = _Watch(psutil.Process(process.pid), began + timeout, cap_mb)
        watch.start()
        try:
            process.wait()
            seconds = time.monotonic() - began
        finally:
            watch.finish()
            process.wait()
        log.seek(0)
        output = log.read().decode(errors="replace")
    return Measured(seconds, watch.peak_mb, process.returncode, output, watch.stopped)


class _Watch(threading.Thread):
    """Samples resident memory. An address-space limit would count threads' unused reserves."""

    def __init__(self, process: psutil.Process, deadline: float, cap_mb: float) -> None:
        super().__init__()
        self.process, self.deadline, self.cap_mb = process, deadline, cap_mb
        self.family = [process]
        self.peak_mb = 0.0
        self.stopped: str | None = None
        self.ended = threading.Event()

    def run(self) -> None:
        while not self.stopped and not self.ended.wait(SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess):
                self.family = [self.process, *self.process.children(recursive=True)]
                resident = sum(member.memory_info().rss for member in self.family)
                self.peak_mb = max(self.peak_mb, resident / 1e6)
            if self.peak_mb > self.cap_mb:
                self.stopped = "out of memory"
            elif time.monotonic() > self.deadline:
                self.stopped = "out of time"
        for member in self.family:
            with suppress(psutil.NoSuchProcess):
                member.kill()

    def finish(self) -> None:
        self.ended.set()
        self.join()
