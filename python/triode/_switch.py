"""A running switch, through its control socket."""

import contextlib
import json
import math
import os
import selectors
import socket
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Optional, Union

from ._errors import Error, InputError

Report = dict[str, Any]

PATIENCE = 10.0  # seconds, after which the switch gives up on a client too
MAX_REQUEST = 65_536
TEXT_IN_A_REQUEST = 16_384  # so that the switch hardly pauses for one
LONGEST_WAIT_FOR_PACKETS = 5.0


@dataclass(frozen=True)
class Packet:
    """What the program gave to send_to_controller()."""

    port: int
    """The port that it came in by."""
    frame: bytes


def spelled(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def assignments(settings: Mapping[str, object]) -> list[str]:
    """A dictionary gives the keys of a table, as options={"patience": 2} does."""
    return [each for key, value in settings.items() for each in (
        assignments({f"{key}.{inner}": own for inner, own in value.items()})
        if isinstance(value, Mapping) else [f"{key}={spelled(value)}"])]


class Switch:
    """Does what `triode ctl` does, and returns what that prints with --json. What the switch
    refuses is an InputError, and any other failure an Error. Each call has a connection of its own,
    so threads can share one Switch."""

    def __init__(self, path: Union[str, "os.PathLike[str]"]) -> None:
        self.path = os.fspath(path)
        self.tables()

    def counters(self) -> Report:
        return self._ask("counters")

    def tables(self) -> list[Report]:
        return list(self._ask("tables")["tables"])

    def read(self, table: str) -> dict[Any, Any]:
        """A table's entries. A large one is read in pages, and so not at one instant."""
        entries: dict[Any, Any] = {}
        slot: Optional[int] = 0
        while slot is not None:
            page = self._ask("table", name=table, first_slot=slot)
            entries.update((each["key"], each["value"]) for each in page["entries"])
            slot = page.get("next")
        return entries

    def write(self, table: str, key: object, value: object) -> None:
        self.write_all(table, [(key, value)])

    def write_all(self, table: str,
                  entries: Union[Mapping[Any, Any], Iterable[tuple[Any, Any]]]) -> None:
        """If an entry is refused, those before it stay written."""
        batch: list[Report] = []
        size = 0
        for key, value in entries.items() if isinstance(entries, Mapping) else entries:
            batch.append(self._command("write", table, key, value))
            size += len(json.dumps(batch[-1]))
            if size > TEXT_IN_A_REQUEST:
                self._change(batch)
                batch, size = [], 0
        if batch:
            self._change(batch)

    def erase(self, table: str, key: object) -> None:
        self._change([self._command("erase", table, key)])

    def clear(self, table: str) -> None:
        self._change([self._command("clear", table)])

    def packets(self, timeout: Optional[float] = None) -> Iterator[Packet]:
        """Yields the packets that the program sends to the controller. It ends when none has come
        for `timeout` seconds, and raises an Error if the switch ends."""
        last = time.monotonic()
        while True:
            left = math.inf if timeout is None else last + timeout - time.monotonic()
            wait = min(max(left, 0.001), LONGEST_WAIT_FOR_PACKETS)
            taken = self._exchange({"command": "take-packets"}, wait)["packets"]
            for each in taken:
                yield Packet(each["port"], bytes.fromhex(each["frame"]))
            if taken:
                last = time.monotonic()
            elif timeout is not None and time.monotonic() >= last + timeout:
                return

    def send(self, port: int, frame: bytes) -> None:
        """Sends a frame out of a port, past the program."""
        self._ask("send", port=port, floods=False, frame=bytes(frame).hex())

    def flood(self, frame: bytes, *, but: int = 0) -> None:
        self._ask("send", port=but, floods=True, frame=bytes(frame).hex())

    def jobs(self) -> list[Report]:
        """Those whose root this switch is, with each rank's health."""
        return list(self._ask("jobs", job=None)["jobs"])

    def add_job(self, **settings: object) -> Report:
        return self._ask("add-job", settings=assignments(settings))

    def change_job(self, job: int, **settings: object) -> Report:
        return self._ask("change-job", job=job, settings=assignments(settings))

    def remove_job(self, job: int) -> Report:
        return self._ask("remove-job", job=job)

    def ports(self) -> list[Report]:
        return [port for port in self.counters()["ports"] if port["state"] != "removed"]

    def add_port(self, port: int, interface: str) -> None:
        """Returns once the interface is open, if it is up."""
        if interface.startswith("replay:"):
            interface = "replay:" + os.path.join(os.getcwd(), interface.removeprefix("replay:"))
        deadline = time.monotonic() + PATIENCE
        is_opening = self._ask("add-port", port=port, source=interface)["is_opening"]
        while is_opening and any(each["port"] == port and "io" not in each
                                 for each in self.ports()):
            if time.monotonic() > deadline:
                raise Error(f"port {port} is added, but its interface has not opened; the switch's "
                            "log says why")
            time.sleep(0.005)

    def remove_port(self, port: int) -> None:
        self._ask("remove-port", port=port)

    def set_port(self, port: int, **settings: object) -> Report:
        return self._ask("set-port", port=port, settings=assignments(settings))

    def restart(self) -> None:
        self._ask("restart")

    @staticmethod
    def _command(verb: str, table: str, key: object = "", value: object = "") -> Report:
        return {"verb": verb, "table": table, "key": spelled(key), "value": spelled(value)}

    def _change(self, commands: list[Report]) -> None:
        answer = self._ask("change-tables", commands=commands)
        if "refused" in answer:
            refused = commands[answer["done"]]
            raise InputError(f"{refused['table']} {refused['key']}: {answer['refused']}")

    def _ask(self, command: str, **fields: object) -> Report:
        return self._exchange({"command": command, **fields})

    def _exchange(self, request: Report, wait: Optional[float] = None) -> Report:
        """After `wait` seconds, a second line end tells the switch to answer with what it has."""
        line = json.dumps({"version": 1, **request}).encode() + b"\n"
        if len(line) > MAX_REQUEST:
            raise InputError("a request has at most 64 KiB, and so a frame under 32 KiB")
        try:
            with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as answers:
                link.settimeout(PATIENCE)
                link.connect(self.path)
                link.sendall(line)
                if wait is not None:
                    hurry_after(link, wait)
                text = answers.readline()
        except OSError as error:
            raise Error(f"cannot reach a switch at {self.path}: {error}; start one with "
                        "`triode run --control` and that path") from None
        if not text.endswith(b"\n"):
            raise Error(f"the switch at {self.path} has ended")
        answer: Report = json.loads(text)
        if "refusal" in answer:
            raise InputError(answer["refusal"])
        if "error" in answer:
            raise Error(answer["error"])
        return answer


def hurry_after(link: socket.socket, seconds: float) -> None:
    with selectors.DefaultSelector() as selector, contextlib.suppress(BrokenPipeError):
        selector.register(link, selectors.EVENT_READ)
        if not selector.select(seconds):
            link.sendall(b"\n")
