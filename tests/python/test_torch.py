"""PyTorch through the switch. Each start of it takes seconds, so one runs many cases."""

import importlib.util
import json
import re
import signal
import sys

import pytest
from command import ROOT, TRIODE, eventually, report_of, run, triode
from ranks import VARIABLES, add_hosts, start_rank, start_ranks

EXAMPLES = ROOT / "examples" / "pytorch"

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


@pytest.mark.parametrize("case, job", [
    ("with_no_straggler", {}),
    ("with_a_straggler", {"policy": "adaptive", "timeout": "20ms", "quorum": 2})])
def test_three_ranks(star, case, job):
    ranks = start_ranks(star, ROOT / "tests" / "python" / "torch_rank.py", case, **job)
    eventually(lambda: any(rank.poll() for rank in ranks) or ranks[0].poll() is not None)
    for rank in sorted(ranks, key=lambda rank: not rank.returncode):
        rank.finish()
    if job:  # the last run is never closed, so it gives its total as the interpreter exits
        assert re.search(r"rank 2 was left out .* sat out [56] of 8 steps", ranks[2].log)
    else:
        assert not any("left out" in rank.log for rank in ranks)


def test_share_trains_as_ddp_does_through_pauses_and_deaths(star, tmp_path):
    script = ROOT / "tests" / "python" / "sharing_rank.py"
    # Blocks are few and slow, so that a rank can be killed between two of them.
    ranks = start_ranks(star, script, "share", tmp_path, policy="share", micro_batches=4, block=64,
                        gap="300us")
    for victim in [0, 2]:
        ranks[victim].finish(-signal.SIGKILL)
        ranks[victim] = start_rank(star, victim, script, "share", tmp_path)
    endings = [json.loads(rank.finish()) for rank in ranks]
    assert len({(each["checksum"], each["mean_loss"]) for each in endings}) == 1
    assert [len(each["restored_at"]) for each in endings] == [1, 0, 1]
    assert all(each["computed"] > 0 and each["took"] > 0 for each in endings)
    for rank in [start_rank(star, rank, script, "ddp", tmp_path) for rank in range(3)]:
        rank.finish()


def test_a_profile_of_the_example_becomes_a_workload(star, tmp_path):
    for rank in start_ranks(star, EXAMPLES / "train.py", "--steps=10", f"--profile={tmp_path}"):
        rank.finish()
    workload = report_of(triode("import", "--json", *tmp_path.glob("*.pt.trace.json")))
    assert (workload["steps"], workload["ranks"]) == (5, 3) and workload["waiting_ms"] > 0
    assert 0 < workload["buckets"][0]["ready_ms"] < workload["compute_ms"]


def test_a_short_comparison(namespaces, tmp_path):
    words = [sys.executable, EXAMPLES / "compare.py", "--triode", TRIODE, "-o", tmp_path, "--short",
             "--seeds=1", "--steps=24"]
    done = run(*words)
    assert done.returncode == 0, done.stderr
    adaptive, gloo, share = (json.loads(path.read_text())
                             for path in sorted(tmp_path.glob("*.json")))
    assert share["curve"][-1]["accuracy"] == pytest.approx(gloo["curve"][-1]["accuracy"], abs=0.003)
    assert adaptive["skipped_batches"] > 0 and adaptive["contribution"] < gloo["contribution"]
    assert min(each["curve"][-1]["accuracy"] for each in [adaptive, gloo]) > 0.5
    assert (tmp_path / "accuracy.png").read_bytes().startswith(b"\x89PNG")
    again = run(*words)
    assert again.stdout == done.stdout and "training" not in again.stderr


def test_the_recipe_for_three_machines(star, tmp_path):
    """Runs the manual's own commands, kills the ranks, and starts them again."""
    manual = (ROOT / "docs" / "training/own-machines.md").read_text().replace("\\\n", "")
    switch, launch = (re.search(f"^{start}.*", manual, re.M)[0]
                      for start in ["triode run", "torchrun"])
    hosts = add_hosts(star)
    star.centre.start(TRIODE, *switch.replace("@eth", "@p").split()[1:]).await_log("ready")
    checkpoint = tmp_path / "run.pt"

    def start(steps):
        # Whatever torchrun started ends with its namespace of process ids. LLVM's OpenMP needs
        # the /proc of that namespace.
        return [host.start("env", *VARIABLES, "unshare", "--pid", "--kill-child", "--mount-proc",
                           *launch.replace("$NODE", str(node)).replace("run.pt", str(checkpoint))
                           .replace("train.py", str(EXAMPLES / "train.py")).split(),
                           f"--steps={steps}", *(["--pause=0.3"] if node == 2 else []))
                for node, host in enumerate(hosts)]

    ranks = start(100_000)
    eventually(lambda: checkpoint.exists() or any(rank.poll() for rank in ranks))
    for rank in ranks:
        rank.kill()
        rank.finish(-signal.SIGKILL)
    print_step = "import sys, torch; print(torch.load(sys.argv[1])['step'])"
    saved = int(run(sys.executable, "-c", print_step, checkpoint).stdout)
    ranks = start(saved + 40)
    endings = [re.search(r"steps (\d+) to (\d+), (\d+) batches skipped, checksum (\w+), "
                         r"accuracy (\d+)", rank.finish()).groups() for rank in ranks]
    first, last, skipped, checksums, accuracies = zip(*endings)
    assert set(first) == {str(saved)} and set(last) == {str(saved + 40)} and int(skipped[2]) > 0
    assert len(set(checksums)) == 1 and int(accuracies[0]) > 60
    assert not any(re.search("(Future|Deprecation)Warning", rank.log) for rank in ranks)
