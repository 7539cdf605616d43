"""Programs, and hosts around this process's own network namespace, which tools/bench made."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Callable

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
COMMAND = BUILD / "triode"
ROOT = "10.0.0.254"
PATIENCE_S = 120

os.environ["PATH"] += ":/usr/sbin:/sbin"
os.environ["PYTHONPATH"] = str(BUILD / "python")


class BenchError(Exception):
    """A case could not be measured, or gave a wrong result."""


def require(condition: bool, failure: str) -> None:
    if not condition:
        raise BenchError(failure)


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        require(time.monotonic() < deadline, f"waited in vain for {what}")
        time.sleep(0.01)


class Program:
    """A running program, which ends with the `with` block at the latest."""

    def __init__(self, *words: object) -> None:
        self._words = [str(word) for word in words]
        # Files, as nobody reads a pipe while the program runs.
        self._output, self._log = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        self.process = subprocess.Popen(self._words, stdin=subprocess.DEVNULL, stdout=self._output,
                                        stderr=self._log)

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._output, self._log, self.process:
            self.process.kill()

    def log(self) -> str:
        return os.pread(self._log.fileno(), 1 << 16, 0).decode(errors="replace")

    def await_log(self, text: str) -> None:
        wait_for(lambda: text in self.log() or self.process.poll() is not None, repr(text))
        require(text in self.log(), self._failure())

    def finish(self) -> str:
        """Waits for it to succeed, and returns its standard output."""
        require(self.process.wait() == 0, self._failure())
        self._output.seek(0)
        return self._output.read().decode()

    def stop(self) -> str:
        self.process.terminate()
        return self.finish()

    def status_kilobytes(self, key: str) -> int:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))

    def processor_seconds(self) -> float:
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def _failure(self) -> str:
        return f"`{' '.join(self._words)}` failed:\n{self.log()}"


def run(*words: object) -> str:
    with Program(*words) as program:
        return program.finish()


class Host:
    """Host n is 10.0.0.n on its eth0, which is cabled to the interface pn here."""

    def __init__(self, number: int, holder: Program) -> None:
        self.address = f"10.0.0.{number}"
        self.mac = f"02:00:00:00:00:{number:02x}"
        self.port = f"p{number}"
        self.pid = holder.process.pid

    def inside(self, *words: object) -> list[object]:
        return ["nsenter", f"--target={self.pid}", "--net", *words]

    def frames_received(self) -> int:
        lines = Path(f"/proc/{self.pid}/net/dev").read_text().splitlines()
        return next(int(line.split()[2]) for line in lines if line.split()[0] == "eth0:")


@contextlib.contextmanager
def host(number: int, mtu: int) -> Iterator[Host]:
    with Program("unshare", "--net", "sleep", "infinity") as holder:
        made = Host(number, holder)
        wait_for(lambda: os.readlink(f"/proc/{made.pid}/ns/net")
                 != os.readlink("/proc/self/ns/net"), "a network namespace")
        run("ip", "link", "add", made.port, "up", "mtu", mtu, "type", "veth", "peer", "name",
            "eth0", "address", made.mac, "mtu", mtu, "netns", made.pid)
        try:
            run(*made.inside("ip", "address", "add", f"{made.address}/24", "dev", "eth0"))
            for interface in ["lo", "eth0"]:
                run(*made.inside("ip", "link", "set", interface, "up"))
            yield made
        finally:
            run("ip", "link", "delete", made.port)


@contextlib.contextmanager
def star(count: int, mtu: int = 1500) -> Iterator[Sequence[Host]]:
    require(os.getpid() == 1, "run this through tools/bench, which gives it namespaces of its own")
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(host(number, mtu)) for number in range(1, count + 1)]
