"""Hosts around a switch, in namespaces that have no names and so cannot be left behind."""
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time

from command import PATIENCE, TRIODE, check_ledger, require_programs

SWITCH = "10.0.0.254"
ENVIRONMENT = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
AS_USER = os.geteuid() != 0
NO_IPV6 = ["sysctl", "-qw", "net.ipv6.conf.default.disable_ipv6=1"]


class Process(subprocess.Popen):
    def __init__(self, words):
        require_programs(*words)
        super().__init__([str(word) for word in words], env=ENVIRONMENT, stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.log = ""

    def await_log(self, text):
        deadline = time.monotonic() + PATIENCE
        while text not in self.log:
            assert select.select([self.stderr], [], [], max(0, deadline - time.monotonic()))[0]
            chunk = os.read(self.stderr.fileno(), 4096)
            assert chunk, f"ended before saying {text!r}: {self.log}"
            self.log += chunk.decode()
        return self

    def has_logged(self, text):
        while select.select([self.stderr], [], [], 0)[0]:
            if not (chunk := os.read(self.stderr.fileno(), 4096)):
                break
            self.log += chunk.decode()
        return text in self.log

    def finish(self, code=0):
        output, log = self.communicate(timeout=PATIENCE)
        self.log += log.decode()
        assert self.returncode == code, self.log + output.decode()
        return output.decode()

    def report(self):
        return json.loads(self.finish())

    def stop(self, how=signal.SIGTERM):
        self.send_signal(how)
        return check_ledger(self.report())


class Namespace:
    def __init__(self, processes, enter):
        self.processes = processes
        holder = Process([*enter, "sh", "-c", "echo ready >&2; exec cat"])
        processes.append(holder)
        self.pid = holder.await_log("ready").pid
        user = ["--user", "--preserve-credentials"] if AS_USER else []
        self.enter = ["nsenter", "--target", self.pid, "--net", *user]

    def start(self, *words):
        self.processes.append(Process([*self.enter, *words]))
        return self.processes[-1]

    def run(self, *words):
        return self.start(*words).finish()

    def python(self, *words):
        return self.start(sys.executable, *words)

    def descriptor(self, expression, *imports):
        """Opens something inside the namespace, for this process to use."""
        ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        code = (f"import _socket, {', '.join(['sys', *imports])}; made = {expression}; "
                f"_socket.socket(fileno={theirs.fileno()}).sendmsg([b'.'], "
                "[(1, 1, made.fileno().to_bytes(4, sys.byteorder))])")
        with ours, theirs:
            subprocess.run([*map(str, self.enter), sys.executable, "-ISc", code], check=True,
                           pass_fds=[theirs.fileno()], timeout=PATIENCE)
            return socket.recv_fds(ours, 1, 1)[1][0]

    def socket(self, family, kind, protocol=0):
        made = socket.socket(fileno=self.descriptor(f"_socket.socket({family:d}, {kind:d}, "
                                                    f"{protocol:d})"))
        made.settimeout(PATIENCE)
        return made

    def worker(self, rank, *words):
        return self.start(TRIODE, "worker", "--json", "--root", SWITCH, "--rank", rank, *words)


class Star:
    """Host i is 10.0.0.(i+1) and fd00::(i+1), on the switch's interface p(i+1)."""

    UNSHARE = ["unshare", "--net", *(["--user", "--map-root-user"] if AS_USER else [])]

    def __init__(self):
        self.processes = []
        self.centre = Namespace(self.processes, self.UNSHARE)
        self.hosts = []
        self.switch_flags = []
        self.is_quiet = False

    def add_hosts(self, count, mtu=1500):
        for _ in range(count):
            self.hosts.append(Namespace(self.processes, [*self.centre.enter, "unshare", "--net"]))
            self.cable(len(self.hosts), mtu)
        return self.hosts

    def cable(self, number, mtu=1500):
        host = self.hosts[number - 1]
        if self.is_quiet:
            host.run(*NO_IPV6)
        self.centre.run("ip", "link", "add", f"p{number}", "up", "mtu", mtu, "type", "veth",
                        "peer", "name", "eth0", "mtu", mtu,
                        "address", f"02:00:00:00:00:{number:02}",
                        "netns", host.pid)
        host.run("ip", "address", "add", f"10.0.0.{number}/24", "dev", "eth0")
        if not self.is_quiet:
            host.run("ip", "address", "add", f"fd00::{number}/64", "dev", "eth0", "nodad")
        host.run("ip", "link", "set", "eth0", "up")

    def quieten(self):
        """So that no host sends anything unasked. Call it before add_hosts()."""
        self.centre.run(*NO_IPV6)
        self.is_quiet = True

    def switch(self, *words, wrapper=(), address=SWITCH, **job):
        ports = [f"-i{number}@p{number}" for number in range(1, len(self.hosts) + 1)]
        settings = [f"--set=job.{key}={value}" for key, value in job.items()]
        settings += [f"--set=switch.address={address}"] if address else []
        return self.centre.start(*wrapper, TRIODE, "run", "--json", *ports, *self.switch_flags,
                                 *words, *settings).await_log("ready")

    def close(self):
        for process in reversed(self.processes):
            with process:
                process.kill()
