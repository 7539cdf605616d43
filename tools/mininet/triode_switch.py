"""A Triode switch for Mininet.

    sudo mn --custom tools/mininet/triode_switch.py --switch triode --controller none

    net = Mininet(topo, switch=TriodeSwitch, controller=None)

docs/switch/testbeds.md lists its parameters.
"""
import difflib
import inspect
import json
import shutil
import subprocess
import tempfile
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any, ClassVar, Iterable, Optional

from mininet.log import warn  # type: ignore[import]
from mininet.node import Switch  # type: ignore[import]

STP_KEYS = {"bridge.stp", "bridge.hello_time", "bridge.max_age", "bridge.forward_delay"}


def find_triode() -> str:
    """The `triode` that was built or installed with this file, or else the one on the PATH."""
    # `mn --custom` gives this file no __file__.
    above = Path(inspect.getfile(find_triode)).resolve().parent.parent.parent
    places = [above / "build" / "triode", above.parent / "bin" / "triode", "triode"]
    found = next(filter(None, (shutil.which(str(place)) for place in places)), None)
    if found is None:
        raise FileNotFoundError("`triode` is neither built nor on the PATH; give triode=PATH")
    return found


def loop_among(switches: list[Any]) -> Optional[tuple[str, str]]:
    """The ends of a link that closes a loop of these switches, if any does."""
    groups = {switch: {switch} for switch in switches}
    links = dict.fromkeys(each.link for switch in switches for each in switch.intfList())
    for one, other in ((link.intf1.node, link.intf2.node) for link in links if link):
        if one not in groups or other not in groups:
            continue
        if groups[one] is groups[other]:
            return one.name, other.name
        joined = groups[one] | groups[other]
        groups.update(dict.fromkeys(joined, joined))
    return None


class TriodeSwitch(Switch):  # type: ignore[misc]
    """One `triode run`. Links that come later need attach(), as with Open vSwitch."""

    PROGRAM_FLAGS = ("config", "program")
    OUTPUT_FLAGS = ("capture", "events", "trace", "control")
    outputs_in_use: ClassVar[set[Path]] = set()

    def __init__(self, name: str, **params: Any) -> None:
        super().__init__(name, **params)
        self.process: Optional["subprocess.Popen[str]"] = None
        self.outputs: dict[str, Path] = {}
        self.folder: Optional["tempfile.TemporaryDirectory[str]"] = None  # for its control socket
        self.report: Optional[dict[str, Any]] = None  # once it has stopped
        # Mininet passes parameters of its own, so only a near miss is treated as a typo.
        known = [*self.PROGRAM_FLAGS, *self.OUTPUT_FLAGS, "settings", "root", "triode", "io", "stp"]
        for key in params.keys() - known:
            for meant in difflib.get_close_matches(key, known, n=1, cutoff=0.8):
                raise ValueError(f"{name}: unknown parameter {key!r}; did you mean {meant!r}?")

    @classmethod
    def batchStartup(cls, switches: tuple["TriodeSwitch", ...]) -> tuple["TriodeSwitch", ...]:
        """Mininet calls this once they have all started."""
        for root in {switch.params.get("root") for switch in switches} - {None}:
            if not any(switch.name == root for switch in switches):
                warn(f"*** root={root} names no switch, so none has the config or the settings\n")
        addresses = [word for switch in switches for word in switch.arguments()
                     if word.startswith("--set=switch.address=")]
        if len(set(addresses)) < len(addresses):
            warn("*** Several switches have one address; choose one of them with root=NAME\n")
        if loop := loop_among([switch for switch in switches if switch.may_storm()]):
            warn(f"*** The link between {loop[0]} and {loop[1]} closes a loop, in which broadcasts "
                 "will circle for ever; give the switches stp=1\n")
        return switches

    def settings(self) -> dict[str, Any]:
        """Its config's keys. A switch that is not the root gets only those of STP."""
        given = {key: value for key, value in self.params.items() if "." in key}
        given.update(self.params.get("settings", {}))
        if self.params.get("stp"):
            given["bridge.stp"] = True
        if self.params.get("root", self.name) == self.name:
            return given
        return {key: value for key, value in given.items() if key in STP_KEYS}

    def runs_stp(self) -> bool:
        return str(self.settings().get("bridge.stp")).lower() == "true"

    def may_storm(self) -> bool:
        """A config or a program of the user's own may know how to deal with a loop."""
        is_own = self.params.get("root", self.name) == self.name and any(
            flag in self.params for flag in self.PROGRAM_FLAGS)
        return not (self.runs_stp() or is_own or "bridge.blocked_ports" in self.settings())

    def ctl(self, *words: object) -> Any:
        """Runs `triode ctl` on this switch, and returns its report."""
        output, log, code = self.pexec([self.command(), "ctl", "--json",
                                        f"--control={self.outputs['control']}", *map(str, words)])
        if code != 0:
            raise RuntimeError(f"{self.name}: {log.strip()}")
        return json.loads(output)

    def attach(self, interface: Any) -> None:
        """Makes a port of an interface that addLink() has given the running switch."""
        own = self.intf(str(interface))
        own.ifconfig("up")
        self.prepare_hosts()
        self.ctl("add-port", f"{self.ports[own]}@{own.name}")

    def detach(self, interface: Any) -> None:
        for port in self.ctl("counters")["ports"]:
            if port["source"] == str(interface) and port["state"] != "removed":
                self.ctl("remove-port", port["port"])

    def dpctl(self, *words: str) -> str:
        return "Triode has no OpenFlow; use `triode ctl`\n"

    def defaultDpid(self, dpid: Optional[str] = None) -> str:
        """There is no OpenFlow here, so any name will do for a switch."""
        return dpid or "0"

    def command(self) -> str:
        return str(self.params.get("triode") or find_triode())

    def arguments(self) -> list[str]:
        words = [self.command(), "run", "--json"]
        words.append(f"--io={self.params.get('io', 'auto')}")
        words += [f"-i{port}@{link.name}" for port, link in self.intfs.items() if link.name != "lo"]
        words += [f"--{flag}={path}" for flag, path in self.outputs.items()]
        if self.params.get("root", self.name) == self.name:
            words += [f"--{flag}={self.params[flag]}" for flag in self.PROGRAM_FLAGS
                      if flag in self.params]
        return words + [f"--set={key}={json.dumps(value) if isinstance(value, bool) else value}"
                        for key, value in self.settings().items()]

    def claim_outputs(self) -> None:
        for flag in filter(self.params.__contains__, self.OUTPUT_FLAGS):
            path = Path(str(self.params[flag]).replace("{name}", self.name)).resolve()
            if path in self.outputs_in_use:
                raise ValueError(f"{self.name}: {path} is in use; put {{name}} in `{flag}`")
            self.outputs_in_use.add(path)
            self.outputs[flag] = path
        if "control" not in self.outputs:
            self.folder = tempfile.TemporaryDirectory(prefix="triode-")
            self.outputs["control"] = Path(self.folder.name) / "switch.sock"

    def prepare_hosts(self) -> None:
        """Turns off those of the hosts' offloads that this kernel would hide from the switch."""
        links = [interface.link for interface in self.intfList() if interface.link]
        for end in [end for link in links for end in (link.intf1, link.intf2)]:
            if not isinstance(end.node, Switch):
                _, log, code = end.node.pexec([self.command(), "lab", "prepare", f"-i{end.name}"])
                if code != 0:
                    self.show([log])

    def start(self, controllers: object = None) -> None:
        """Returns once the ports are open."""
        self.claim_outputs()
        self.prepare_hosts()
        started: "Future[Optional[str]]" = Future()
        threading.Thread(target=self.supervise, args=[started], daemon=True).start()
        if (failure := started.result()) is not None:
            self.stop(deleteIntfs=False)
            raise RuntimeError(f"{self.name} did not start:\n{failure}")

    def supervise(self, started: "Future[Optional[str]]") -> None:
        """Starts the switch and relays its log. Linux signals the switch when the thread that
        started it ends, so this thread lasts until the switch or Mininet ends, in whatever way."""
        try:
            self.process = process = self.popen(["setpriv", "--pdeathsig=TERM", *self.arguments()],
                                                stdin=subprocess.DEVNULL, text=True,
                                                errors="replace")
        except Exception as error:
            started.set_exception(error)
            return
        log: list[str] = []
        for line in process.stderr:
            if " triode: ready" in line:
                started.set_result(None)
                self.show(log)
                self.show(process.stderr)
                return
            log.append(line)
        started.set_result("".join(log))

    def show(self, log: Iterable[str]) -> None:
        for line in log:
            warn(f"{self.name}: {line}")

    def connected(self) -> bool:
        """With STP, net.waitConnected() waits until each port forwards or is blocked."""
        if self.process is None or self.process.poll() is not None:
            return False
        states = self.ctl("tables", "stp.ports")["entries"] if self.runs_stp() else []
        return all(each["value"].startswith("forwarding") or each["value"].endswith("alternate")
                   for each in states)

    def stop(self, deleteIntfs: bool = True) -> None:
        if self.process is not None and self.process.stdout is not None:
            self.process.terminate()
            with self.process.stdout as output:
                self.report = json.loads(output.read() or "null")
            self.process.wait()
            self.process = None
        self.outputs_in_use.difference_update(self.outputs.values())
        self.outputs.clear()
        if self.folder is not None:
            self.folder.cleanup()
        super().stop(deleteIntfs)


switches = {"triode": TriodeSwitch}
