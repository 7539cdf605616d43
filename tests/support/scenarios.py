"""Writing and running scenarios."""

import csv

from command import report_of, triode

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
