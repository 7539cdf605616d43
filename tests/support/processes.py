"""What a testbed might leave behind."""

import os
from pathlib import Path

# With no capabilities a testbed must make a user namespace, as it does for an ordinary user.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all,+setfcap"] if os.geteuid() == 0 else []


def machine():
    return [sorted(Path(folder).glob("*")) for folder in ("/sys/class/net", "/run/netns")]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def children_of(parent):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rsplit(")", 1)[1].split()[1]) == parent:
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found
