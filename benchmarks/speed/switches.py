"""The switches that are compared, each as the hub of a star of hosts."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Callable, ContextManager

from star import BUILD, COMMAND, ROOT, Host, Program, run, wait_for

Switch = Callable[[Sequence[Host]], ContextManager[object]]


@contextlib.contextmanager
def triode(hosts: Sequence[Host], *flags: object, **job: object) -> Iterator[Program]:
    ports = [f"-i{number}@{host.port}" for number, host in enumerate(hosts, 1)]
    keys = [f"--set=job.{key}={value}" for key, value in job.items()]
    address = [f"--set=switch.address={ROOT}"] if job else []
    with Program(COMMAND, "run", "--json", *ports, *address, *keys, *flags) as switch:
        switch.await_log("ready")
        yield switch


@contextlib.contextmanager
def bare_forwarder(hosts: Sequence[Host]) -> Iterator[None]:
    with Program(BUILD / "bare_forwarder", *(host.port for host in hosts)) as forwarder:
        forwarder.await_log("ready")
        yield


@contextlib.contextmanager
def linux_bridge(hosts: Sequence[Host]) -> Iterator[None]:
    run("ip", "link", "add", "bridge0", "up", "type", "bridge")
    try:
        for host in hosts:
            run("ip", "link", "set", host.port, "master", "bridge0")
        yield
    finally:
        run("ip", "link", "delete", "bridge0")


@contextlib.contextmanager
def open_vswitch(hosts: Sequence[Host]) -> Iterator[None]:
    """Its datapath in user space, with a database and sockets of its own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        private = ["env", *(f"OVS_{kind}DIR={folder}" for kind in ["RUN", "LOG", "DB", "SYSCONF"])]
        socket = f"unix:{folder / 'db.sock'}"
        control = [*private, "ovs-vsctl", f"--db={socket}", "--timeout=30"]
        run(*private, "ovsdb-tool", "create", folder / "conf.db")
        with Program(*private, "ovsdb-server", folder / "conf.db", f"--remote=p{socket}"):
            wait_for((folder / "db.sock").exists, "Open vSwitch's database")
            run(*control, "--no-wait", "init", "--",
                "set", "Open_vSwitch", ".", "other_config:userspace-tso-enable=true")
            with Program(*private, "ovs-vswitchd", socket):
                run(*control, "add-br", "ovs0", "--", "set", "bridge", "ovs0",
                    "datapath_type=netdev")
                for host in hosts:
                    run(*control, "add-port", "ovs0", host.port)
                yield
                run(*control, "del-br", "ovs0")
