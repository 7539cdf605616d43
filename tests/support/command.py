"""Running the built command."""
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRIODE_BUILD", ROOT / "build")).resolve()
TRIODE = BUILD / "triode"
# Sources that are built on demand stay out of the user's own cache.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")
# Long enough for a loaded machine. It only turns a hang into a failure.
PATIENCE = 120
# tools/check goes on without these where it cannot install them.
OPTIONAL = {"capinfos", "dumpcap", "editcap", "iperf", "mergecap", "mn", "mpirun",
            "qemu-system-x86_64", "systemd-analyze", "tcpreplay", "tshark"}


def require_programs(*words):
    """Skips the test if it is about to start an optional program that is not installed."""
    for program in OPTIONAL.intersection(map(str, words)):
        if shutil.which(program) is None:
            pytest.skip(f"needs {program}")


def run(*words, **options):
    require_programs(*words)
    return subprocess.run([str(word) for word in words], capture_output=True, text=True,
                          timeout=PATIENCE, **options)


def triode(*words, **options):
    return run(TRIODE, *words, **options)


def eventually(probe):
    """The probe's first true answer."""
    deadline = time.monotonic() + PATIENCE
    while not (answer := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return answer


def report_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def check_ledger(report):
    fates = report["forwarded"] + report["consumed"] + sum(report["dropped"].values())
    assert report["frames_in"] == fates == sum(port["frames_in"] for port in report["ports"])
    return report
