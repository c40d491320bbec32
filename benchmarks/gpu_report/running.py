"""Running the parts of the report, each in a process that is ended at a deadline."""

import contextlib
import importlib.util
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Literal, NamedTuple

from benchmarks.peers import ROOT

_NO_TESTS_COLLECTED = 5  # pytest's exit status


class Part(NamedTuple):
    """A command that prints Markdown, or runs pytest. Its last line sums it up."""

    title: str
    command: Sequence[str]
    needs: Sequence[str] = ()  # modules

    @property
    def is_pytest(self) -> bool:
        return "pytest" in self.command


class Outcome(NamedTuple):
    part: Part
    status: Literal["ok", "skipped", "failed", "out of time"]
    seconds: float = 0
    output: str = ""
    errors: str = ""

    @property
    def is_bad(self) -> bool:
        return self.status in ("failed", "out of time")


class Runner:
    """Runs parts with these variables added to their environment."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = {**os.environ, **environment}
        self._running: set[subprocess.Popen[bytes]] = set()

    def run(self, parts: Sequence[Part], deadline: float, at_once: int) -> Iterator[Outcome]:
        """The outcomes, in the parts' order. The deadline is of time.monotonic."""
        threads = ThreadPoolExecutor(at_once)
        try:
            yield from threads.map(lambda part: self._run_one(part, deadline), parts)
        finally:  # Ctrl-C does not reach other process groups
            threads.shutdown(wait=False, cancel_futures=True)
            for process in self._running.copy():
                _kill_group(process)

    def _run_one(self, part: Part, deadline: float) -> Outcome:
        missing = [name for name in part.needs if not importlib.util.find_spec(name)]
        missing += [] if shutil.which(part.command[0]) else part.command[:1]
        if missing:
            return Outcome(part, "skipped", output=f"Not installed: {', '.join(missing)}.")
        start = time.monotonic()
        # Files, as a pipe would stay open while any of its children lives.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            code = self._exit_code(part.command, output, errors, deadline - start)
            outcome = Outcome(part, "ok", time.monotonic() - start, _text(output), _text(errors))
        if code is None:
            return outcome._replace(status="out of time")
        if part.is_pytest and code in (0, _NO_TESTS_COLLECTED) and not re.search(r"\d+ passed", outcome.output):
            return outcome._replace(status="skipped")
        if code:
            return outcome._replace(
                status="failed",
                errors=outcome.errors if code == 1 else f"{outcome.errors}\nExit status {code}.".strip(),
            )
        return outcome

    def _exit_code(self, command: Sequence[str], output: IO[bytes], errors: IO[bytes], seconds: float) -> int | None:
        """None if the time runs out."""
        if seconds <= 0:
            return None
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        process = subprocess.Popen(command, cwd=ROOT, env=self._environment, process_group=0, **streams)
        self._running.add(process)
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            _kill_group(process)
            self._running.discard(process)
            with contextlib.suppress(subprocess.TimeoutExpired):  # it may be stuck in the driver
                process.wait(2)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace").strip()
