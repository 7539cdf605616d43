"""Writing and running scenarios."""

import csv

from command import BUILD, report_of, triode

# Four workers whose step is 100 ms and a few microseconds.
NO_POLICY = """
iterations = 10

[[job]]
workers = 4
size = "40kB"
compute = "100ms"
"""
SMALL = NO_POLICY + 'policy = "adaptive"\n'

SLOW_WORKER = SMALL + """
[job.stragglers]
pattern = "slow-worker"
probability = 0.16
"""

PROBE_APPS = BUILD / "tests" / "probe_apps.so"
# A burst from h1 to an echo on h2, through the user's own program.
PING = f"""
[topology]
rate = "1Gbps"
delay = "10us"
program = "{PROBE_APPS}"

[[app]]
hosts = ["h1"]
program = "{PROBE_APPS}"
entry = "ping"

[[app]]
hosts = ["h2"]
program = "{PROBE_APPS}"
entry = "echo"
background = true
"""
# The echo's link is the slower, so a burst queues at the switch.
NARROW = PING + '[[link]]\nfrom = "s1"\nto = "h2"\nrate = "1Mbps"\n'


def sets(*assignments):
    return [f"--set={each}" for each in assignments]


def saved(folder, text, name="scenario.toml"):
    (folder / name).write_text(text)
    return folder / name


def simulate(folder, text, *assignments):
    return report_of(triode("sim", "--json", saved(folder, text), *sets(*assignments)))


def job_of(folder, text, *assignments):
    job, = simulate(folder, text, *assignments)["jobs"]
    assert job["verified"]
    return job


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def links_of(report, what="frames"):
    return {(link["from"], link["to"]): link[what] for link in report["links"]}
