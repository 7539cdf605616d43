"""The simulated network, against arithmetic."""

import pytest
from command import ROOT, report_of, triode
from scenarios import SLOW_WORKER, SMALL, job_of, links_of, saved, simulate

# 1,024 values, 72 bytes of ours, 42 of UDP, IP and Ethernet, and 24 more on the wire.
WIRE_BYTES = 4096 + 72 + 42 + 24
BLOCKS = 100
BARE = f"""
iterations = 1

[[job]]
workers = 4
size = {4096 * BLOCKS}
policy = "wait"
"""
TWO_RACKS = ["topology.kind=leaf-spine", "topology.leaves=2", "topology.spines=2",
             "topology.hosts_per_leaf=2"]
FAT_TREE = ["topology.kind=fat-tree", "topology.k=4"]


def frame_ms(gigabits):
    return WIRE_BYTES * 8 / gigabits / 1e6


def step_ms(job):
    return job["iteration_ms"]["mean"]


@pytest.mark.parametrize("fabric, hops", [([], 2), (TWO_RACKS, 4),
                                          ([*FAT_TREE, "job.workers=h1,h5,h9,h13"], 6)])
def test_a_tensor_streams_through_as_store_and_forward_says(tmp_path, fabric, hops):
    job = job_of(tmp_path, BARE, "topology.rate=1Gbps", "topology.delay=50us", *fabric)
    assert step_ms(job) == pytest.approx((BLOCKS - 1 + hops) * frame_ms(1) + hops * 0.05, abs=0.002)


def test_a_small_window_waits_for_each_round_trip(tmp_path):
    job = job_of(tmp_path, BARE, "topology.delay=1ms", "job.window=10")
    assert step_ms(job) == pytest.approx(10 * (2 + 2 * frame_ms(100)) + 9 * frame_ms(100),
                                         abs=0.002)


def test_a_slow_adder_sets_the_pace(tmp_path):
    job = job_of(tmp_path, BARE, "topology.aggregation_rate=10Gbps",
                 "topology.aggregation_latency=1ms")
    assert step_ms(job) == pytest.approx(4 * BLOCKS * frame_ms(10) + 1, abs=0.01)


def test_partials_put_one_copy_on_each_link(tmp_path):
    summed = simulate(tmp_path, BARE, *TWO_RACKS)
    assert (summed["jobs"][0]["root"], summed["jobs"][0]["partials"]) == (
        "spine1", ["leaf1", "leaf2"])
    direct = simulate(tmp_path, BARE, *TWO_RACKS, "job.partials=[]")
    for report, copies in [(summed, 1), (direct, 2)]:
        carried = links_of(report, "bytes")
        for link in [("leaf1", "spine1"), ("spine1", "leaf2")]:
            assert carried[link] // WIRE_BYTES == copies * BLOCKS
        assert ("leaf1", "spine2") not in carried


def test_three_levels_each_sum_their_own(tmp_path):
    report = simulate(tmp_path, BARE, *FAT_TREE, "job.workers=16", "job.root=core1",
                      "job.partials=agg1,agg3,agg5,agg7," + ",".join(f"edge{i}"
                                                                     for i in range(1, 9)))
    assert report["jobs"][0]["verified"] and len(report["jobs"][0]["partials"]) == 12
    assert {size // WIRE_BYTES for size in links_of(report, "bytes").values()} == {BLOCKS}


def test_a_server_is_the_root_where_no_switch_has_room(tmp_path):
    report = simulate(tmp_path, BARE, "job.server=h5", "topology.switch_memory=200kB",
                      "job.window=64")
    job, = report["jobs"]
    assert (job["root"], job["partials"], job["verified"]) == ("h5", ["s1"], True)
    # The switch has 48 slots for a window of 64, so blocks 48 to 63 pass up from all four workers.
    assert links_of(report, "bytes")["s1", "h5"] // WIRE_BYTES == BLOCKS + 3 * 16
    assert job_of(tmp_path, BARE, "job.server=h5")["root"] == "s1"


RING = "".join(
    f'[[node]]\nname = "{name}"\nkind = "{kind}"\n'
    for kind, names in [("switch", "ABCDE"), ("host", "wxyz")] for name in names
) + "".join(f'[[link]]\nfrom = "{one}"\nto = "{other}"\n'
            for one, other in "AB BC CD DE EA wA xB yC zD".split())


def test_a_ring_of_listed_nodes_has_no_loop_even_under_loss(tmp_path):
    report = simulate(tmp_path, BARE + RING, "topology.loss=2%", "iterations=20")
    assert report["jobs"][0]["verified"] and report["jobs"][0]["root"] == "B"
    assert report["lost_frames"] / report["network_frames"] == pytest.approx(0.02, rel=0.15)
    for box in report["switches"]:
        assert box["frames_in"] == box["forwarded"] + box["consumed"] + sum(box["dropped"].values())


def test_a_listed_link_changes_a_generated_one(tmp_path):
    job = job_of(tmp_path, BARE + '[[link]]\nfrom = "s1"\nto = "h2"\nrate = "1Gbps"\n')
    assert step_ms(job) == pytest.approx((BLOCKS + 1) * frame_ms(1), abs=0.005)


def test_a_fixed_window_fits_the_queues_by_default_and_a_larger_one_overflows_them(tmp_path):
    narrow = [*TWO_RACKS, "plan=racks", "job.partials=[]", "topology.queue=40kB",
              "job.congestion=none"]
    fitted = simulate(tmp_path, BARE, *narrow)
    assert (fitted["jobs"][0]["window"], fitted["queue_drops"]) == (4, 0)
    forced = simulate(tmp_path, BARE, *narrow, "job.window=100")
    assert forced["jobs"][0]["verified"] and "full queues dropped" in forced["warnings"][0]


@pytest.mark.parametrize("policy", ["wait", "timer", "adaptive"])
@pytest.mark.parametrize("values", ["float32", "int32"])
def test_lengths_only_changes_nothing_but_the_word(tmp_path, policy, values):
    reports = {payload: simulate(tmp_path, SLOW_WORKER, *TWO_RACKS, "topology.loss=1%",
                                 "topology.rate=1Gbps", "job.size=201000", "job.window=16",
                                 "iterations=30", f"job.policy={policy}", f"job.values={values}",
                                 f"job.payload={payload}")
               for payload in ["values", "lengths"]}
    for payload, report in reports.items():
        assert report["jobs"][0].pop("payload") == payload
        assert report["jobs"][0]["verified"] and report["lost_frames"] > 0
    assert reports["values"] == reports["lengths"]


def test_only_a_large_tensor_carries_lengths_by_default(tmp_path):
    assert [job_of(tmp_path, BARE, f"job.size={size}")["payload"] for size in ["4MB", "5MB"]] == [
        "values", "lengths"]
    assert "lengths only" in triode("sim", saved(tmp_path, BARE), "--set=job.size=5MB").stdout


def test_a_seed_repeats_and_another_does_not(tmp_path):
    first, again, other = (simulate(tmp_path, SLOW_WORKER, "topology.loss=0.01", f"seed={seed}")
                           for seed in [5, 5, 6])
    assert first == again and first["jobs"] != other["jobs"]


def test_chip_timing_adds_the_threads_own_time(tmp_path):
    fast, chip = (report_of(triode("sim", "--json", saved(tmp_path, BARE), "--timing", timing))
                  for timing in ["fast", "chip"])
    assert 0.001 < step_ms(chip["jobs"][0]) - step_ms(fast["jobs"][0]) < 0.05


def test_two_jobs_share_the_links_of_their_hosts(tmp_path):
    text = '[[job]]\nworkers = ["h1", "h2"]\nsize = 409600\npolicy = "wait"\n' * 2
    first, second = simulate(tmp_path, text, "topology.rate=1Gbps", "iterations=1",
                             "job.2.timeout=7ms")["jobs"]
    assert (first["timeout_ms"], second["timeout_ms"]) == (10, 7)
    assert (first["id"], second["id"]) == (1, 2) and first["verified"] and second["verified"]
    last = max(step_ms(first), step_ms(second))
    assert last == pytest.approx((2 * BLOCKS + 1) * frame_ms(1), rel=0.01)


def test_placement(tmp_path):
    def hosts(placement, seed=1):
        return [rank["host"] for rank in job_of(tmp_path, BARE, *FAT_TREE, f"seed={seed}",
                                                f"job.placement={placement}")["ranks"]]

    assert hosts("packed") == ["h1", "h2", "h3", "h4"]
    assert hosts("spread") == ["h1", "h3", "h5", "h7"]
    assert hosts("random") == hosts("random") != hosts("random", seed=2)
    assert len(set(hosts("random"))) == 4


@pytest.mark.parametrize("pattern", ["constant", "poisson"])
def test_background_traffic_has_its_rate_and_slows_the_job(tmp_path, pattern):
    text = SMALL + f'[[traffic]]\nfrom = "h5"\nto = "h1"\nrate = "50Mbps"\npattern = "{pattern}"\n'
    quiet, busy = (simulate(tmp_path, text, "topology.hosts=5", "topology.rate=100Mbps",
                            "traffic.stop=1s", f"traffic.rate={rate}") for rate in ["0bps",
                                                                                    "50Mbps"])
    flow, = busy["traffic"]
    assert flow["sent"] == flow["received"] == pytest.approx(50e6 / 8 / (1500 + 38), rel=0.05)
    # For each result that reaches h1, half as many bytes of the flow get in its way.
    transfer = step_ms(quiet["jobs"][0]) - 100
    assert step_ms(busy["jobs"][0]) - 100 > 1.2 * transfer


def test_background_traffic_keeps_to_its_own_links(tmp_path):
    text = BARE + '[[traffic]]\nfrom = "h5"\nto = "h6"\nrate = "900Mbps"\n'
    job = job_of(tmp_path, text, "topology.hosts=6", "topology.rate=1Gbps")
    assert step_ms(job) == pytest.approx((BLOCKS + 1) * frame_ms(1), abs=0.005)


@pytest.mark.parametrize("fabric", [[], TWO_RACKS])
def test_light_loss_costs_little_however_long_the_run(tmp_path, fabric):
    job = job_of(tmp_path, BARE, *fabric, "topology.rate=1Gbps", "topology.loss=0.001",
                 "job.size=4MB", "job.payload=lengths", "job.window=128", "iterations=60")
    assert sum(job["each_iteration_ms"][30:]) / 30 < 1.15 * job["normal_step_ms"]


@pytest.mark.parametrize("policy, jitter", [("wait", "5ms"), ("adaptive", "1ms")])
def test_partials_still_sum_workers_that_differ_a_little(tmp_path, policy, jitter):
    report = simulate(tmp_path, BARE, *TWO_RACKS, "job.compute=20ms", f"job.jitter={jitter}",
                      f"job.policy={policy}", "iterations=20")
    assert links_of(report, "bytes")["leaf1", "spine1"] < 1.05 * 20 * BLOCKS * WIRE_BYTES


def test_a_paused_worker_mends_a_lost_result_before_a_short_history_forgets_it(tmp_path):
    job = job_of(tmp_path, SLOW_WORKER, "topology.switch_memory=2MB", "topology.loss=0.0002",
                 "job.size=8MB", "iterations=30", "plan=racks")
    assert job["window"] == 128 and job["contribution"] < 1


def test_250_workers_on_a_fat_tree():
    report = report_of(triode("sim", "--json", ROOT / "examples" / "scenarios" / "fat-tree.toml",
                              "--set=job.size=100kB", "--set=iterations=8"))
    job, = report["jobs"]
    assert job["verified"] and job["payload"] == "values" and len(job["partials"]) == 50
    assert 0.98 < job["contribution"] < 1


@pytest.mark.parametrize("model, megabytes, compute",
                         [("resnet50", 98, 100), ("densenet161", 109, 240), ("vgg11", 507, 560)])
def test_a_model_has_its_size_and_compute_time(tmp_path, model, megabytes, compute):
    job = job_of(tmp_path, f'iterations = 1\n[[job]]\nworkers = 1\nmodel = "{model}"')
    assert step_ms(job) == pytest.approx(compute + megabytes * 1e6 / 4096 * frame_ms(100), abs=0.05)
