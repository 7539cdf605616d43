"""Operations on transponders: the planner against brute force, and packets against the plan."""
import itertools
import random

import networkx
import pytest
from command import ROOT, report_of, triode
from scenarios import saved, sets, simulate

ABILENE = ROOT / "examples" / "inference" / "abilene.toml"
KINDS = {"a": "dot", "b": "nonlinear", "c": "match"}
OPERATIONS = """
operation = [{name = "a", kind = "dot", inputs = 8, outputs = 8}, {name = "b", kind = "nonlinear"},
             {name = "c", kind = "match", pattern = [0], tolerance = 99}]
"""
# Every operation keeps 8 values, which take 86 bytes on a wire.
BITS = 86 * 8


class Case:
    """A few switches, each with a host, on links whose rate adds next to no time."""

    def __init__(self, seed):
        dice = random.Random(seed)
        self.graph = networkx.connected_watts_strogatz_graph(5, 2, 0.5, seed=seed)
        self.graph.add_edge(*dice.sample(range(5), 2))
        for _, _, link in self.graph.edges(data=True):
            link["weight"] = dice.randint(100, 999)
        self.distance = dict(networkx.all_pairs_dijkstra_path_length(self.graph))
        self.sites = [{"ends": ends, "slots": dice.randint(1, 2), "latency": dice.randint(0, 50),
                       "kbps": dice.choice([1000, 2000, 9000]),
                       "offers": dice.sample(list(KINDS.values()), dice.randint(2, 3))}
                      for ends in dice.sample(list(self.graph.edges), 3)]
        self.streams = [{"from": dice.randrange(5), "to": dice.randrange(5),
                         "chain": dice.choices("abc", k=dice.randint(1, 2)),
                         "interval": dice.choice([1, 2]), "count": dice.choice([10, 30])}
                        for _ in range(3)]

    def toml(self):
        text = OPERATIONS + '[topology]\nrate = "100Tbps"\ndelay = "0s"\n'
        for n in self.graph:
            text += (f'[[node]]\nname = "s{n}"\nkind = "switch"\n[[node]]\nname = "h{n}"\n'
                     f'kind = "host"\n[[link]]\nfrom = "h{n}"\nto = "s{n}"\n')
        for a, b, delay in self.graph.edges(data="weight"):
            text += f'[[link]]\nfrom = "s{a}"\nto = "s{b}"\ndelay = "{delay}us"\n'
        for site in self.sites:
            text += ('[[transponder]]\nfrom = "s{ends[0]}"\nto = "s{ends[1]}"\nslots = {slots}\n'
                     'offers = {offers}\nlatency = "{latency}us"\nrate = "{kbps}kbps"\n'
                     ).format(**site)
        for stream in self.streams:
            text += ('[[request]]\nfrom = "h{from}"\nto = "h{to}"\nchain = {chain}\nvalues = 8\n'
                     'interval = "{interval}ms"\ncount = {count}\n').format(**stream)
        return text

    def latency(self, stream, choice):
        """A site can be crossed either way, and operations in a row there need one crossing."""
        visits = [self.sites[index] for index, _ in itertools.groupby(choice)]
        times = []
        for ways in itertools.product(*([site["ends"], site["ends"][::-1]] for site in visits)):
            at, time = stream["from"], 0
            for a, b in ways:
                at, time = b, time + self.distance[at][a] + self.graph.edges[a, b]["weight"]
            times.append(time + self.distance[at][stream["to"]])
        return min(times) + sum(self.sites[index]["latency"]
                                + 1000 * BITS / self.sites[index]["kbps"] for index in choice)

    def fits(self, choices):
        for index, site in enumerate(self.sites):
            uses = [(name, stream) for stream, choice in zip(self.streams, choices)
                    for name, chosen in zip(stream["chain"], choice) if chosen == index]
            if (len({name for name, _ in uses}) > site["slots"]
                    or any(KINDS[name] not in site["offers"] for name, _ in uses)
                    or sum(BITS / stream["interval"] for _, stream in uses) > 0.8 * site["kbps"]):
                return False
        return True

    def least_mean_latency(self):
        each = [itertools.product(range(3), repeat=len(stream["chain"])) for stream in self.streams]
        weights = [stream["count"] for stream in self.streams]
        return min((sum(weight * self.latency(*pair)
                        for weight, pair in zip(weights, zip(self.streams, choices))) / sum(weights)
                    for choices in itertools.product(*each) if self.fits(choices)), default=None)


def test_the_planner_matches_brute_force(tmp_path):
    feasible = 0
    for seed in range(100):
        case = Case(seed)
        done = triode("plan", "fibre", "--json", "--simulate", saved(tmp_path, case.toml()))
        if (best := case.least_mean_latency()) is None:
            assert done.returncode == 2, seed
            continue
        feasible += 1
        report = report_of(done)
        assert report["optimal"] and report["predicted_us"] == pytest.approx(best, abs=0.01), seed
        for flow in report["requests"]:
            assert flow["verified"] and flow["received"] == flow["sent"], seed
            assert flow["latency_us"]["p50"] >= flow["predicted_us"] - 0.02, seed
    assert 50 < feasible < 100


def test_packets_take_the_predicted_time_on_abilene():
    report = report_of(triode("plan", "fibre", "--json", "--simulate", ABILENE))
    for plan in (report, report["servers_alone"]):
        for flow in plan["requests"]:
            assert flow["verified"] and flow["received"] == 1000
            assert flow["latency_us"]["p50"] == pytest.approx(flow["predicted_us"], abs=0.02)
    assert [site["name"] for site in report["servers_alone"]["sites"]] == ["server"]
    assert report["simulated_us"] < report["servers_alone"]["simulated_us"]


def test_a_solver_that_stops_at_once_still_leaves_a_plan_and_a_bound():
    report = report_of(triode("plan", "fibre", "--json", ABILENE,
                              *sets("transponder.slots=1", "planner.fibre_nodes=1")))
    assert not report["optimal"] and "not proved" in report["warnings"][0]
    assert all(len(site["operations"]) == 1 for site in report["sites"] if site["name"] != "server")
    assert (report["lower_bound_us"] < report["predicted_us"]
            < report["servers_alone"]["predicted_us"])


LINE = OPERATIONS + """
[topology]
kind = "leaf-spine"
leaves = 2
spines = 1
hosts_per_leaf = 1
[[transponder]]
from = "leaf2"
to = "spine1"
slots = 2
rate = "1Mbps"
[[request]]
from = "h1"
chain = ["a", "b"]
values = 8
interval = "2ms"
count = 3000
"""


def test_a_request_goes_out_to_a_transponder_and_turns_back(tmp_path):
    report = simulate(tmp_path, LINE)
    flow, = report["requests"]
    assert flow["path"] == ["h1", "leaf1", "spine1", "leaf2", "spine1", "leaf1", "h1"]
    site, = report["sites"]
    assert (site["operations_done"], site["utilisation"]) == (6000, pytest.approx(BITS / 1000))
    assert flow["verified"] and flow["latency_us"]["mean"] > 1.5 * flow["predicted_us"]


def test_lost_requests_are_told_of(tmp_path):
    report = simulate(tmp_path, LINE, "topology.loss=1%")
    assert report["requests"][0]["received"] == 3000 - report["lost_frames"] < 3000
    assert "were lost" in report["warnings"][0]
    done = triode("sim", saved(tmp_path, LINE), *sets("topology.loss=100%"))
    assert done.returncode == 1 and "no result came" in done.stderr


@pytest.mark.parametrize("assignment, words", [
    ("request.chain=a,d", "no [[operation]] is named 'd'"),
    ("request.values=9", "'a' cannot take the 9 values"),
    ("request.model=net", "give either this or `model`"),
    ("transponder.offers=dot", "no transponder or server offers the kind of 'b'"),
    ("transponder.slots=1", "lack room"), ("request.interval=1us", "'a' gets 688 Mbit/s"),
    ("transponder.to=leaf1", "none such joins 'leaf2' and 'leaf1'"),
    ("transponder.to=h2", "between two switches"), ("server.host=leaf1", "is no host"),
    ("operation.1.weights=1,2", "which is 64, not 2"), ("operation.3.pattern=256", "-255 to 255"),
    ("operation.name=a", "has this name too"), ("request.interval=1h", "seconds of requests")])
def test_a_bad_scenario_is_named(tmp_path, assignment, words):
    done = triode("sim", saved(tmp_path, LINE), *sets(assignment))
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize("command, words", [
    (["plan"], "triode plan fibre"), (["lab", "run"], "only simulated"),
    (["sweep", "-o", "results"], "needs a [[job]]")])
def test_commands_for_jobs_say_what_to_use(tmp_path, command, words):
    done = triode(*command, ABILENE, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr
