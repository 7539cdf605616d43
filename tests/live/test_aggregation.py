"""Real workers and a real switch."""
import json
import random
import signal

import pytest

import trio_ml
from command import BUILD, ROOT, TRIODE
from testbed import SWITCH

# So that a busy machine makes no stragglers where a test wants none.
RELAXED = {"timeout": "5s"}


def all_reduce(hosts, *words):
    workers = [host.worker(rank, *words) for rank, host in enumerate(hosts)]
    return agreed([worker.report() for worker in workers])


def agreed(reports):
    assert all(report["verified"] for report in reports)
    assert len({report["digest"] for report in reports}) == 1
    return reports


@pytest.mark.parametrize("mtu, block", [(1500, 350), (9000, 2225)])
@pytest.mark.parametrize("values", ["float32", "int32"])
def test_the_defaults_suit_the_mtu(star, mtu, block, values):
    hosts = star.add_hosts(3, mtu)
    switch = star.switch(workers=3, values=values, **RELAXED)
    report = all_reduce(hosts, "--size", "10000004", "--iterations", 3)[0]
    assert (report["block"], report["contribution"]) == (block, 1)
    assert 0 < report["iteration_ms"]["p50"] <= report["iteration_ms"]["p99"]
    job = switch.stop()["jobs"][0]
    assert job["blocks"] == 3 * -(-2_500_001 // block)


def test_hosts_with_different_mtus_and_no_offloads_agree(star):
    star.add_hosts(2, mtu=9000)
    star.hosts[0].run("ip", "link", "set", "eth0", "mtu", 1400)
    for namespace, interface in [(star.hosts[1], "eth0"), (star.centre, "p2")]:
        namespace.run("ethtool", "-K", interface, "tx", "off", "rx", "off")
    switch = star.switch(workers=2, policy="wait")
    assert all_reduce(star.hosts, "--iterations", 2)[0]["block"] == 325
    assert switch.stop()["jobs"][0]["block"] == 325


def test_a_kernel_with_no_udp_segment_offload_will_do(star):
    hosts = star.add_hosts(2)
    old_kernel = ["env", f"LD_PRELOAD={BUILD / 'tests' / 'libold_kernel.so'}"]
    switch = star.switch(wrapper=old_kernel, workers=2, policy="wait")
    workers = [host.start(*old_kernel, TRIODE, "worker", "--json", "--root", SWITCH, "--rank", rank)
               for rank, host in enumerate(hosts)]
    agreed([worker.report() for worker in workers])
    assert not any(port["dropped_out"] for port in switch.stop()["ports"])
    assert [process.log.count("old kernel: refused") for process in (*workers, switch)] == [1, 1, 2]


def test_several_jobs_run_at_once_and_again(star, tmp_path):
    hosts = star.add_hosts(2)
    config = tmp_path / "switch.toml"
    config.write_text('[[job]]\nid = 1\n[[job]]\nid = 2\nvalues = "int32"\nport = 13000\n'
                      '[[job]]\nid = 3\ngroup = "239.1.2.3"\n')
    switch = star.switch("-c", config, workers=2, policy="wait")
    for _ in range(2):
        jobs = [[host.worker(rank, "--job", job, "--port", port) for rank, host in enumerate(hosts)]
                for job, port in [(1, 12000), (2, 13000), (3, 12000)]]
        for workers in jobs:
            agreed([worker.report() for worker in workers])
    for job in switch.stop()["jobs"]:
        assert (job["runs"], job["blocks"]) == (2, 2 * 10 * 715)
        # If results did not arrive unasked, both workers would have had each one repeated.
        assert job["results_repeated"] < 2 * job["blocks"]


@pytest.mark.parametrize("policy", ["wait", "timer", "adaptive"])
def test_a_straggler_is_found_and_the_replicas_agree(star, policy):
    hosts = star.add_hosts(3)
    switch = star.switch(workers=3, policy=policy, timeout="100ms")
    common = ["--size", "10kB", "--iterations", 12, "--compute", "30ms"]
    workers = [host.worker(rank, *common, "--pause-every", 100, "--pause", f"{rank // 2 * 600}ms")
               for rank, host in enumerate(hosts)]
    reports = agreed([worker.report() for worker in workers])
    job = switch.stop()["jobs"][0]
    assert 2 in job["stragglers"]
    assert (reports[0]["ranks"][2]["contribution"] == 1) == (policy == "wait")
    assert job["contribution"] == pytest.approx(reports[0]["contribution"])
    assert ("rank 2 was left out of" in workers[2].log) == (policy != "wait")
    assert (job["ranks"][2]["sat_out_calls"] > 0) == (policy != "wait")


def test_a_second_launch_leaves_the_first_at_work(star):
    hosts = star.add_hosts(4)
    star.switch(workers=2)
    first = [host.worker(rank, "--size", "10kB", "--iterations", 1, "--compute", "5s")
             for rank, host in enumerate(hosts[:2])]
    for worker in first:
        worker.await_log("joined")
    for worker in [host.worker(rank, "--size", "10kB") for rank, host in enumerate(hosts[2:])]:
        worker.await_log("is in use")
    agreed([worker.report() for worker in first])


def test_the_cpp_example_trains_identical_models(star):
    hosts = star.add_hosts(3)
    star.switch(workers=3, policy="adaptive", timeout="50ms")
    trainers = [host.start(BUILD / "examples" / "average", SWITCH, rank)
                for rank, host in enumerate(hosts)]
    model, = {trainer.finish() for trainer in trainers}
    assert -15 <= float(model) <= -5


def test_a_stopped_process_catches_up(star):
    hosts = star.add_hosts(3)
    star.switch(workers=3, policy="adaptive", timeout="50ms")

    common = ["--size", "1MB", "--iterations", 40, "--compute", "50ms"]
    workers = [host.worker(rank, *common) for rank, host in enumerate(hosts)]
    for worker in workers:
        worker.await_log("joined")
    workers[2].send_signal(signal.SIGSTOP)
    others = [worker.report() for worker in workers[:2]]
    workers[2].send_signal(signal.SIGCONT)
    assert agreed([*others, workers[2].report()])[2]["iterations_sat_out"] > 0


def test_workers_with_no_compute_outlive_a_dead_rank(star):
    hosts = star.add_hosts(3)
    star.switch(workers=3, policy="adaptive", timeout="50ms")
    workers = [host.worker(rank, "--size", "10kB", "--pause", "500ms")
               for rank, host in enumerate(hosts)]
    workers[2].await_log("joined").kill()
    assert agreed([worker.report() for worker in workers[:2]])[0]["contribution"] < 1


def test_the_cpp_api(star, tmp_path):
    host, = star.add_hosts(1)
    config = tmp_path / "switch.toml"
    config.write_text('[[job]]\nid = 1\n[[job]]\nid = 2\nvalues = "int32"\n')
    star.switch("-c", config, workers=2, policy="wait")
    client = host.start(BUILD / "tests" / "api_client")
    assert client.finish() == client.log == ""


def failure_of(worker):
    return json.loads(worker.finish(code=1))["error"]


def test_a_worker_says_why_it_cannot_join(star):
    one, two = star.add_hosts(2)
    quick = ["--deadline", "2s"]
    assert "no route to a switch" in failure_of(star.centre.worker(0, *quick))
    assert "no switch answered at 10.0.0.254:12000" in failure_of(one.worker(0, *quick))
    star.switch(workers=3)
    assert "no job 5" in failure_of(two.worker(0, "--job", 5))
    assert "no rank 10;" in failure_of(two.worker("010"))
    assert "missing ranks 1, 2 of 3" in failure_of(two.worker(0, *quick))
    for rival in [host.worker(1, "--deadline", "4s") for host in (one, two)]:
        assert "clash over rank 1" in failure_of(rival)


def test_workers_notice_a_restarted_switch(star):
    hosts = star.add_hosts(2)
    switch = star.switch(workers=2, policy="wait")
    workers = [host.worker(rank, "--iterations", 10_000, "--compute", "10ms")
               for rank, host in enumerate(hosts)]
    for worker in workers:
        worker.await_log("joined")
    switch.kill()
    star.switch(workers=2, policy="wait")
    for worker in workers:
        assert "has restarted" in failure_of(worker)


@pytest.mark.parametrize("senders, policy", [(3, "wait"), (2, "timer")])
def test_scapy_clients_aggregate_through_a_plain_job(star, senders, policy):
    hosts = star.add_hosts(3, mtu=9000)
    star.switch(id=7, workers=3, format="plain", group="239.0.0.1", policy=policy)
    numbers = random.Random(1)
    tensors = [[[numbers.randrange(-10**8, 10**8) for _ in range(size)] for size in (1024, 64, 1)]
               for _ in range(senders)]
    clients = [host.python(trio_ml.__file__, 7, rank, json.dumps(blocks))
               for rank, (host, blocks) in enumerate(zip(hosts, tensors))]

    aged = int(senders < 3)
    for client in clients:
        for number, result in enumerate(client.report()):
            assert result["values"] == [sum(row) for row in zip(*(t[number] for t in tensors))]
            assert (result["job_id"], result["src_cnt"], result["to"]) == (7, senders, "239.0.0.1")
            assert (result["age_op"], result["degraded"]) == (aged, aged)
            assert result["final"] == (number == 2)


def test_the_example_client_works_with_the_example_config(star):
    hosts = star.add_hosts(3)
    star.switch("-c", ROOT / "examples" / "switch.toml")
    # Rank 0 sends the same again, and must not get the old sum for that.
    for second, total in [(11, 12), (20, 21)]:
        clients = [host.python(ROOT / "examples" / "plain_client.py", rank, 7, value, -2)
                   for rank, (host, value) in enumerate(zip(hosts, [1, second]))]
        assert [client.finish() for client in clients] == [f"2 workers: [{total}, -4]\n"] * 2
