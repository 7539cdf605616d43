"""The program `lightning`, in replay and in a scenario."""
import pytest
from captures import START, frame, frames_in, replay, write_pcap
from command import triode
from lightning import PORT, outputs_of, random_images, random_layers, reply_in, request, save_model
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scenarios import SMALL, saved, simulate

MODELS = {"small": random_layers(20, 4), "deep": random_layers(300, 9, 6, seed=2)}
IMAGES = {name: random_images(1, layers[0].shape[1])[0] for name, layers in MODELS.items()}
CONFIG = """
[switch]
address = "10.0.0.254"
[[model]]
path = "small.safetensors"
[[model]]
path = "deep.safetensors"
"""


@pytest.fixture
def folder(tmp_path):
    for name, layers in MODELS.items():
        save_model(tmp_path / f"{name}.safetensors", layers)
    return tmp_path


def datagram(payload, **udp):
    return (Ether(src="02:00:00:00:00:01", dst="02:00:0a:00:00:fe")
            / IP(src="10.0.0.1", dst="10.0.0.254") / UDP(sport=4000, dport=PORT, **udp) / payload)


def asking(number, name):
    return datagram(request(number, name, IMAGES[name]))


def play(folder, frames, *flags):
    report = replay("-c", saved(folder, CONFIG, "switch.toml"), "-o", folder / "out.pcapng", *flags,
                    write_pcap(folder / "in.pcap", [(0, each) for each in frames]))
    replies = [{**reply_in(bytes(each[UDP].payload)), "at": int(each.time * 10**9) - START}
               for each in frames_in(folder / "out.pcapng") if UDP in each]
    return report, replies


def test_each_request_picks_its_model_and_waits_its_turn(folder):
    names = ["deep", "small", "deep"]
    report, replies = play(folder, [*map(asking, range(3), names), frame(1)])
    assert [reply["outputs"] for reply in replies] == [
        outputs_of(MODELS[name], IMAGES[name]) for name in names]
    assert [reply["at"] for reply in replies] == [
        sum(reply["ns"] for reply in replies[:count]) for count in (1, 2, 3)]
    assert (report["program"], report["consumed"], report["forwarded"]) == ("lightning", 3, 1)
    assert report["counters"]["lightning.cycles"] == sum(reply["cycles"] for reply in replies)


@pytest.mark.parametrize("flag", ["--timing=chip", "--shuffle=1", "--shuffle=2"])
def test_threads_that_interleave_still_take_turns_at_the_datapath(folder, flag):
    _, replies = play(folder, [asking(number, "deep") for number in range(20)], flag)
    assert sorted(reply["id"] for reply in replies) == list(range(20))
    assert all(later["at"] - earlier["at"] >= later["ns"]
               for earlier, later in zip(replies, replies[1:]))


def test_bad_requests_are_named_and_the_switch_goes_on(folder):
    report, replies = play(folder, [
        datagram(request(1, "lenet\x1b", bytes(20))), datagram(request(2, "small", bytes(21))),
        datagram(b"L\1\0\x09four"), datagram(b"L\1\2\1four, a rejection"), datagram(b""),
        datagram(request(3, "small", bytes(20)), chksum=1), asking(4, "small")])
    assert [(reply["id"], reply.get("cause"), reply.get("text")) for reply in replies] == [
        (1, 1, "the switch has no model 'lenet?'; it has 'deep', 'small'"),
        (2, 2, "the model 'small' takes 20 values, and the request has 21"), (4, None, None)]
    assert report["dropped"] == {"unknown_model": 1, "wrong_size": 1, "malformed": 3,
                                 "bad_checksum": 1}


def test_an_answer_that_would_not_fit_is_refused(folder):
    save_model(folder / "small.safetensors", random_layers(20, 400))
    _, [reply] = play(folder, [asking(1, "small")], "--set=port.mtu=576")
    assert "needs an MTU of 852" in reply["text"]


@pytest.mark.parametrize("config, words", [
    (CONFIG.replace("deep", "small"), "switch.toml:6: model.name: an earlier model"),
    (CONFIG.replace("deep", "absent"), "switch.toml:7: model.path: cannot read"),
    (CONFIG.replace("address", "#"), "needs an address"),
    ('[switch]\nprogram = "lightning"', "needs a model")])
def test_a_bad_config_is_named(folder, config, words):
    done = triode("replay", "--linger=1ms", "-c", saved(folder, config, "switch.toml"))
    assert done.returncode == 2 and words in done.stderr


REQUESTS = """
[[model]]
path = "deep.safetensors"
[[request]]
from = "h1"
model = "deep"
count = 2000
"""


def test_a_simulated_datapath_queues_as_theory_says(folder):
    """Poisson arrivals at one server of constant time, by Pollaczek and Khinchine."""
    cycles = 19 * 9 + 6 + 2 * 29
    flow, = simulate(folder, REQUESTS, "lightning.sample_rate=16MHz", "lightning.noise=3",
                     f"request.interval={2 * cycles}us")["requests"]
    assert (flow["received"], flow["verified"], flow["to"]) == (2000, True, "s1")
    assert flow["latency_us"]["mean"] == pytest.approx(1.5 * cycles + 2, rel=0.07)


def test_an_overloaded_datapath_rejects_and_loses_nothing(folder):
    report = simulate(folder, REQUESTS, "request.interval=100ns", "lightning.longest_wait=10us")
    flow, = report["requests"]
    assert 0 < flow["rejected"] == 2000 - flow["received"] and flow["latency_us"]["p99"] < 14
    assert ["longest_wait" in warning for warning in report["warnings"]] == [True]


def test_a_job_keeps_off_the_switch_that_has_a_model(folder):
    report = simulate(folder, SMALL + REQUESTS, "topology.kind=leaf-spine", "topology.leaves=2",
                      "topology.spines=1", "topology.hosts_per_leaf=2", "model.switch=spine1")
    job, = report["jobs"]
    assert job["verified"] and "spine1" not in [job["root"], *job["partials"]]
    assert report["requests"][0]["verified"]
