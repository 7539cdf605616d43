"""Graphs from files: topologies, and Steiner problems."""

import csv
import itertools
import json

import networkx
import pytest
from command import ROOT, report_of, triode
from scenarios import job_of, saved, sets


def manifest(name):
    folder = ROOT.parent / "shared" / "data" / name
    if not folder.is_dir():
        pytest.skip(f"needs the public {name} beside the checkout")
    with open(folder / "MANIFEST.tsv", newline="") as file:
        return {folder / row["file"]: row for row in csv.DictReader(file, delimiter="\t")}


def scenario_on(path, workers=4):
    return (f'iterations = 1\n[topology]\nkind = "file"\npath = "{path}"\nrate = "1Gbps"\n'
            f'[[job]]\nworkers = {workers}\nsize = "1MB"\nplacement = "random"\n')


def network_of(folder, path, *assignments):
    """As a saved plan holds it."""
    report = report_of(triode("plan", "--json", saved(folder, scenario_on(path, 1)), "-a", "server",
                              "-o", folder / "plan.json", *sets(*assignments)))
    links = json.loads((folder / "plan.json").read_text())["scenario"]["link"]
    return {frozenset((link["from"], link["to"])): link for link in links}, report["warnings"]


def test_the_public_topologies_give_their_counts_and_carry_a_job(tmp_path):
    for path, row in manifest("topologies").items():
        report = report_of(triode("plan", "topology", "--json", path))
        assert [report[key] for key in ["nodes", "links", "components", "parallel_links",
                                        "self_loops"]] == [
            int(row[key]) for key in ["nodes", "distinct_links", "components", "parallel_extra",
                                      "self_loops"]], path
        assert len({node["name"] for node in report["names"]}) == report["nodes"]
        assert any("no speed" in each for each in report["warnings"]) == (
            int(row["links_with_speed"]) < int(row["links"]))
        planned = report_of(triode("plan", "--json", "--simulate",
                                   saved(tmp_path, scenario_on(path))))
        assert planned["predicted_ms"] == pytest.approx(planned["simulated_ms"], rel=0.1), path


WRITERS = {"graph.graphml": networkx.write_graphml, "graph.gml": networkx.write_gml,
           "graph.json": lambda graph, path: path.write_text(
               json.dumps(networkx.node_link_data(graph)))}


@pytest.mark.parametrize("name", WRITERS)
def test_a_graph_that_networkx_wrote(tmp_path, name):
    graph = networkx.MultiGraph()
    graph.add_node("a", Latitude=0.0, Longitude=0.0)
    graph.add_node("b", Latitude=0.0, Longitude=90.0)
    graph.add_edge("a", "b", LinkSpeedRaw=2e9)
    graph.add_edge("b", "a", rate="3Gbps")
    graph.add_edge("b", "c", dist=100.0)
    graph.add_edge("c", "c")
    graph.add_edge("d", "e", delay="7us")
    WRITERS[name](graph, tmp_path / name)
    report = report_of(triode("plan", "topology", "--json", tmp_path / name))
    assert (report["nodes"], report["links"], report["components"]) == (5, 3, 2)

    links, warnings = network_of(tmp_path, name, "topology.delay_per_km=5us")
    assert {"".join(sorted(ends)): (link["rate"], round(int(link["delay"][:-2]) / 1000))
            for ends, link in links.items()} == {
        "ab": ("5000000000bps", 50038), "bc": ("1000000000bps", 500), "de": ("1000000000bps", 7),
        **{f"{rack}h{k}": ("1000000000bps", 1) for k, rack in enumerate("abcde", 1)}}
    assert "2 of its links have no speed" in warnings[0] and "2 separate components" in warnings[1]

    job = job_of(tmp_path, scenario_on(name, 3))
    assert {rank["host"] for rank in job["ranks"]} == {"h1", "h2", "h3"}
    apart = triode("sim", tmp_path / "scenario.toml", *sets("job.workers=4"))
    assert apart.returncode == 2 and "disconnected" in apart.stderr


@pytest.mark.parametrize("missing", [float("nan"), ""])
@pytest.mark.parametrize("name", WRITERS)
def test_a_missing_value_is_as_good_as_absent(tmp_path, name, missing):
    graph = networkx.Graph()
    graph.add_node("Nan", Latitude=0.0, Longitude=0.0, note='a "NaN" \\')
    graph.add_node("b", Latitude=0.0, Longitude=90.0)
    graph.add_node("c")
    graph.add_edge("Nan", "b", LinkSpeedRaw=2e9, capacity=float("inf"))
    graph.add_edge("b", "c", cost=float("-inf"))
    WRITERS[name](graph, tmp_path / name)
    expected = network_of(tmp_path, name, "topology.delay_per_km=5us")
    assert expected[0][frozenset(["Nan", "b"])]["rate"] == "2000000000bps"

    graph.add_node("c", Latitude=missing, Longitude=missing, name=missing)
    graph.add_edge("Nan", "b", rate=missing, dist=missing, delay=missing)
    graph.add_edge("b", "c", LinkSpeedRaw=missing, dist=missing)
    WRITERS[name](graph, tmp_path / name)
    assert network_of(tmp_path, name, "topology.delay_per_km=5us") == expected


def test_lengths_that_give_no_delay_are_warned_of(tmp_path):
    graph = networkx.Graph()
    graph.add_edge("Paris", "Boston", rate="10Gbps", dist=5530)
    graph.add_edge("Paris", "Lyon", rate="10Gbps", dist=390, delay="2ms")
    WRITERS["graph.json"](graph, tmp_path / "graph.json")
    _, [warning, *others] = network_of(tmp_path, "graph.json")
    assert "1 of its links have a length but no delay" in warning and "delay_per_km" in warning
    links, warnings = network_of(tmp_path, "graph.json", "topology.delay_per_km=5us")
    assert (links[frozenset(["Paris", "Boston"])]["delay"], warnings) == ("27650000ns", others)


def test_a_directed_graph_with_its_own_hosts_and_awkward_labels(tmp_path):
    graph = networkx.DiGraph()
    graph.add_nodes_from([(0, {"label": 'São "Paulo"'}), (1, {"label": "x"}), (2, {"label": "x"}),
                          (3, {"label": "3", "type": "host"})])
    graph.add_edges_from([(0, 1), (1, 0), (1, 2), (3, 2)], rate="2Gbps")
    networkx.write_graphml(graph, tmp_path / "graph.graphml")
    links, _ = network_of(tmp_path, "graph.graphml")
    assert {ends: link["rate"] for ends, link in links.items()} == {
        frozenset(ends): "2000000000bps" for ends in [("S_o_Paulo", "x_1"), ("x_1", "x_2"),
                                                      ("s3", "x_2")]}

    graph.add_edge(2, 1, rate="1Gbps")
    networkx.write_graphml(graph, tmp_path / "graph.graphml")
    assert "1 of its links have another speed" in network_of(tmp_path, "graph.graphml")[1][0]


GRAPHML = '<graphml>\n<graph>\n<node id="a"/>\n{}\n</graph></graphml>'


@pytest.mark.parametrize("text, cause", [
    ("", "is empty"),
    (GRAPHML.format('<edge source="a" target="b"/>'), ":4: edge.target: no node has the id 'b'"),
    (GRAPHML.format('<node id="a"/>'), ":4: node.id: an earlier node"),
    (GRAPHML.format("<node"), "not valid XML"),
    (GRAPHML.format('<node id="b"><graph/></node>'), "flatten"),
    ("<a>" * 100_000 + "</a>" * 100_000, "no <graph>"),
    ("graph [ node [ id 0 ]\nedge [ source 0", ":2: not valid GML: the file ends"),
    ('graph [ label "open ]', "never closed"),
    ("a [ " * 100_000, "nests at most 32"),
    ('{"a":' * 100_000, "nests at most 32"),
    ('{"nodes": [{"id": 0}],\n"links": [{"source": 0}]}', ":2: links.target: this key is required"),
    ('{"nodes": [{}, {}], "links": [{"source": 0, "target": 1, "rate": 10}]}', "unit"),
    ('{"nodes": [], "nodes": []}', "given twice"),
    ('{"nodes": [],', "not valid JSON"),
    ('{"nodes": [{}, null, {}], "links": [{"source": 0, "target": 1}]}', "nodes"),
    ("graph [ node [ id 0 id 1 ] ]", "has the key 'id' twice"),
    ("graph [ node 5 ]", "give `node [ ... ]`"),
], ids=range(17))
def test_a_bad_graph_is_refused_with_its_cause(tmp_path, text, cause):
    done = triode("plan", "topology", saved(tmp_path, text, "graph"))
    assert done.returncode == 2 and cause in done.stderr


def test_a_grid_from_networkx_keeps_its_ids_and_a_graph_in_a_node_is_refused(tmp_path):
    grid = json.dumps(networkx.node_link_data(networkx.grid_2d_graph(3, 4)))
    report = report_of(triode("plan", "topology", "--json", saved(tmp_path, grid, "grid.json")))
    assert (report["nodes"], report["links"]) == (12, 17)
    nested = saved(tmp_path, "graph [ node [ id 0 graph [ node [ id 5 ] ] ] node [ id 1 ] "
                   "edge [ source 0 target 1 ] ]", "nested.gml")
    assert "holds a graph" in triode("plan", "topology", nested).stderr


def checked_tree(path):
    graph, terminals = networkx.Graph(), set()
    for kind, *numbers in map(str.split, filter(str.strip, path.read_text().splitlines())):
        if kind == "E":
            graph.add_edge(int(numbers[0]), int(numbers[1]), weight=int(numbers[2]))
        elif kind == "T":
            terminals.add(int(numbers[0]))
    report = report_of(triode("plan", "tree", "--json", path))
    assert all(graph.has_edge(*edge) for edge in report["edges"])
    tree = graph.edge_subgraph(map(tuple, report["edges"]))
    assert networkx.is_tree(tree) and terminals <= set(tree)
    assert tree.size("weight") == report["cost"]
    return report


def steiner_text(graph, terminals):
    edges = "".join(f"E {u} {v} {weight}\n" for u, v, weight in graph.edges(data="weight"))
    listed = "".join(f"T {node}\n" for node in terminals)
    return (f"SECTION Graph\nNodes {len(graph)}\nEdges {graph.size()}\n{edges}END\n\n"
            f"SECTION Terminals\nTerminals {len(terminals)}\n{listed}END\n\nEOF\n")


def test_a_small_steiner_tree_is_the_best_of_all(tmp_path):
    graph = networkx.relabel_nodes(networkx.petersen_graph(), lambda node: node + 1)
    for u, v in graph.edges:
        graph[u][v]["weight"] = 1 + (7 * u + 3 * v) % 9
    terminals = {1, 3, 7, 9}
    others = set(graph) - terminals
    parts = (graph.subgraph(terminals | set(more)) for count in range(7)
             for more in itertools.combinations(others, count))
    best = min(networkx.minimum_spanning_tree(part).size("weight")
               for part in parts if networkx.is_connected(part))
    text = steiner_text(graph, terminals)
    report = checked_tree(saved(tmp_path, text, "petersen.gr"))
    assert report["lower_bound"] <= report["cost"] == best

    for bad, cause in [(text[:text.index("END")], "cut short"),
                       (text.replace("T 9", "T 11"), "from 1 to 10"),
                       (text.replace("Edges 15", "Edges 16"), "promises 16 edges"),
                       (text.replace("Nodes 10", "Nodes 11").replace("T 9", "T 11"),
                        "not connected")]:
        done = triode("plan", "tree", saved(tmp_path, bad, "bad.gr"))
        assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("name", ["instance001.gr", "instance069.gr", "instance195.gr"])
def test_public_steiner_problems_come_near_their_optima(name):
    path, row = next(each for each in manifest("steiner").items() if each[0].name == name)
    assert 1 <= checked_tree(path)["cost"] / int(row["optimum"]) <= 1.1
