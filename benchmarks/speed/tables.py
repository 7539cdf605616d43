"""Writing a table from outside, while the switch forwards."""

import json
import tempfile
import time
from pathlib import Path
from statistics import median

import forwarding
import switches
from star import COMMAND, require, run, star

ENTRIES = 100_000
ROUNDS = 5


def load() -> str:
    with star(2) as (sender, sink), tempfile.TemporaryDirectory() as name:
        socket, commands = Path(name) / "control", Path(name) / "commands"
        commands.write_text("".join(
            f"write bridge.stations 02:aa:00:{number.to_bytes(3, 'big').hex(':')} 2\n"
            for number in range(ENTRIES)))
        control = [COMMAND, "ctl", "--json", "-s", socket]
        seconds, rates = [], []
        with switches.triode([sender, sink], "--control", socket, "--set=bridge.stations=262144"):
            for _ in range(ROUNDS):
                run(*control, "clear", "bridge.stations")
                run(*sender.inside("ping", "-c1", "-w10", sink.address))
                with forwarding.flood(sender, sink) as source:
                    source.await_log("sending")
                    start, before = time.monotonic(), sink.frames_received()
                    run(*control, "load", commands)
                    seconds.append(time.monotonic() - start)
                    rates.append((sink.frames_received() - before) / seconds[-1])
                [table] = json.loads(run(*control, "tables"))["tables"]
                require(table["in_use"] >= ENTRIES, "the table lacks some of the entries")
    return (f"{ENTRIES:,} entries loaded in {median(seconds):.2f} s ({min(seconds):.2f} to "
            f"{max(seconds):.2f}), while the switch forwarded {median(rates):,.0f} frames a "
            "second.")
