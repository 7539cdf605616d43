"""A bad scenario is refused before the run, by name."""

import pytest
from command import ROOT, triode
from scenarios import SMALL, saved, sets

ISLAND = '[[node]]\nname = "lonely"\nkind = "host"\n'
FAR_SWITCH = '[[node]]\nname = "far"\nkind = "switch"\n[[link]]\nfrom = "far"\nto = "lonely"\n'


@pytest.mark.parametrize("more, assignments, words", [
    ("", ["job.workers=h1,h9"], "job.workers: there is no node 'h9'; the hosts are h1 to h2"),
    ("", ["job.workers=h1,s1"], "'s1' is no host"),
    ("", ["job.workers=256"], "from 1 to 255"),
    ("", ["topology.hosts=3"], "4 workers need as many hosts"),
    (ISLAND, ["topology.hosts=3"], "scenario.toml:5: job.workers: 'lonely' is disconnected"),
    (ISLAND + FAR_SWITCH, ["topology.hosts=3"], "'lonely' is disconnected from 'h1'"),
    ("", ["job.stragglers.probability=1.6"], "probability: give a number from 0 to 1, not '1.6'"),
    ("", ["job.stragglers.probability=nan"], "probability"),
    ("", ["job.stragglers.pattern=slow_worker"], "did you mean 'slow-worker'?"),
    ("", ["job.stragglers.pattern=crash"], "job.stragglers.at: this key is required"),
    ("", ["job.stragglers.pattern=slow-rank", "job.stragglers.rank=4"], "from 0 to 3"),
    ("", ["topology.loss=1.1"], "topology.loss"),
    ("", ["topology.rate=100"], "topology.rate"),
    ("", ["topology.k=4"], 'for kind = "fat-tree"'),
    ("", ["topology.kind=fat-tree", "topology.k=5"], "even"),
    ("", ["topology.kind=fat-tree", "topology.k=1000"], "from 2 to 24"),
    ("", ["topology.kind=leaf-spine", "topology.leaves=1000", "topology.spines=2",
          "topology.hosts_per_leaf=1000"], "at most 4096 hosts"),
    ("", ["topology.mtu=1500", "job.block=1024"], "at most 350 values"),
    ("", ["job.size=1001"], "multiple of 4"),
    ("", ["job.model=resnet"], "did you mean 'resnet50'?"),
    ("", ["job.jitter=1s"], "no more than the time of `compute`"),
    ("", ["job.computr=1s"], "did you mean 'compute'?"),
    ("", ["job.server=h1", "job.workers=h1,h2"], "'h1' is a job's server"),
    ("", ["job.root=h1"], "not the job's `server`"),
    ("", ["topology.switch_memory=1MB", "job.window=4096"], "no switch that aggregates has room"),
    ("", ["job.size=2GB", "job.payload=values"], "job.size: the scenario is too large"),
    ("", ["job.size=16GB", "job.block=4"], "blocks in all its workers' tensors"),
    ("", ["iterations=1000000"], "job.iterations: the scenario is too large"),
    ("", ["job.size=10GB", "iterations=20000"], "packets to send"),
    ("", ["job.2.policy=wait"], "[[job]] tables count from 1 to 1"),
    ("", ["job[0].policy=wait"], "as in job.2.policy"),
    ("", ["version=2"], "upgrade"),
    ('[[job]]\nid = 1\nworkers = 1\nsize = 4\n', [], "an earlier job has the id 1"),
    ('[[link]]\nfrom = "h1"\nto = "h2"\n', [], "both hosts"),
    ('[[link]]\nfrom = "s1"\nto = "s1"\n', [], "itself"),
    ('[[node]]\nname = "a; b"\nkind = "host"\n', [], "a name is a letter"),
    ('[[node]]\nname = "s2"\n', ["topology.hosts=4"], "'s2' is new"),
    ('[[traffic]]\nfrom = "h1"\nto = "h1"\nrate = "1Gbps"\n', [], "no way through a switch")])
def test_refusals(tmp_path, more, assignments, words):
    done = triode("sim", saved(tmp_path, SMALL + more), *sets(*assignments))
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_other_files_are_named_for_what_they_are(tmp_path):
    for path, words in [(ROOT / "examples" / "switch.toml", "a switch's config"),
                        (saved(tmp_path, ""), "needs a [[job]]"),
                        (tmp_path / "absent.toml", "cannot read"), (tmp_path, "cannot read")]:
        done = triode("sim", path)
        assert done.returncode == 2 and words in done.stderr


def test_a_lab_has_smaller_limits():
    done = triode("lab", "run", ROOT / "examples" / "scenarios" / "fat-tree.toml")
    assert done.returncode == 2 and "250 hosts" in done.stderr and "triode sim" in done.stderr


def test_a_network_that_loses_everything_fails_by_its_deadline(tmp_path):
    done = triode("sim", saved(tmp_path, SMALL), "--set=topology.loss=1")
    assert done.returncode == 1 and "nothing came from the root" in done.stderr
