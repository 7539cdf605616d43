"""Users' own programs and apps, in simulation."""
import json
import re
import shutil
import struct

import pytest
from captures import dissected, fields, frames_in
from command import BUILD, ROOT, report_of, run, triode
from scenarios import NARROW, PING, PROBE_APPS, SMALL, rows_of, saved, sets, simulate

SWITCHML = ROOT / "examples" / "switchml"
FABRIC = sets("topology.kind=leaf-spine", "topology.leaves=2", "topology.spines=2",
              "topology.hosts_per_leaf=1")


def sim(folder, text, *words):
    return triode("sim", "--json", saved(folder, text), *words)


def failure(done, code):
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)["error"]


def switches_of(report):
    return {each["name"]: each for each in report["switches"]}


def test_round_trips_are_those_of_the_links(tmp_path):
    ping, echo = simulate(tmp_path, PING, "app.1.options.count=100")["apps"]
    on_the_wire = 8 * (100 + 28 + 14 + 24)  # in nanoseconds, at a bit in each
    times = [4 * 10_000 + (4 + i) * on_the_wire for i in range(100)]
    assert ping["distributions"]["round_trip_ns"] == {
        "count": 100, "mean": sum(times) / 100, "min": times[0], "p50": times[49],
        "p90": times[89], "p99": times[98], "max": times[99]}
    assert ping["finished_ms"] == times[-1] / 1e6 and ping["counts"] == {"back": 100}
    assert echo["finished_ms"] is None and echo["counts"]["bytes"] == 100 * 100


@pytest.mark.parametrize("size", [0, 1, 200, 1472])
@pytest.mark.parametrize("timing", ["fast", "chip"])
def test_a_datagram_of_any_size_comes_back_whole(tmp_path, size, timing):
    report = report_of(sim(tmp_path, PING, f"--timing={timing}", *sets(f"app.1.options.{size=}")))
    assert report["apps"][0]["counts"] == {"back": 10} and report["warnings"] == []


def test_what_an_app_sent_before_it_finished_arrives(tmp_path):
    report = report_of(sim(tmp_path, PING, *FABRIC, *sets(
        "app.1.options.how=leaves", "app.1.options.count=5000", "topology.delay=3ms")))
    ping, echo = report["apps"]
    assert ping["finished_ms"] == 0 and echo["counts"]["bytes"] == 5000 * 100


def test_an_app_can_talk_to_another_on_its_own_host(tmp_path):
    report = simulate(tmp_path, PING, "app.2.hosts=h1", "app.1.options.to=h1")
    assert report["apps"][0]["counts"] == {"back": 10} and report["network_frames"] == 0


def test_a_program_knows_its_place_and_its_bridge_follows_the_routes(tmp_path):
    text = PING + '[[node]]\nname = "leaf2"\noptions = { tag = 9 }\n'
    report = report_of(sim(tmp_path, text, *FABRIC, *sets("topology.options.tag=5")))
    switches = switches_of(report)
    assert switches["leaf1"]["counters"] == {
        "i am leaf1": 1, "host h1": 1, "switch spine1": 2, "switch spine2": 3, "marked": 0,
        "tag": 5}
    assert switches["leaf2"]["counters"]["tag"] == 9
    # A flood would go round the loop of the two spines.
    assert report["network_frames"] == 2 * 10 * 4


def test_a_program_runs_beside_a_job_that_avoids_its_switch(tmp_path):
    text = SMALL + f'[[node]]\nname = "spine1"\nprogram = "{PROBE_APPS}"\n'
    report = report_of(sim(tmp_path, text, *FABRIC, *sets("topology.hosts_per_leaf=2")))
    job, = report["jobs"]
    assert job["verified"] and "spine1" not in [job["root"], *job["partials"]]
    assert switches_of(report)["spine1"]["program"] == "marker"
    assert "serves no job" in failure(sim(tmp_path, SMALL, *sets("topology.program=bridge")), 2)


def test_packets_that_meet_a_queue_are_marked(tmp_path):
    report = simulate(tmp_path, NARROW, "app.1.options.ecn=true", "topology.options.threshold=600")
    # Each takes 166 bytes on the wire, so the fifth is the first to find over 600 before it.
    assert switches_of(report)["s1"]["counters"]["marked"] == 6
    assert report["apps"][1]["counts"]["marked"] == 6


def test_hosts_are_counted_out_and_draws_follow_the_seed(tmp_path):
    def pings(*assignments):
        text = PING.replace('["h1"]', "3").replace('["h2"]', '["h1"]')
        return simulate(tmp_path, text, "app.1.options.to=h1", *assignments)["apps"][0]

    first = pings()
    assert [(each["host"], each["values"]["index"], each["values"]["peers"])
            for each in first["hosts"]] == [("h2", 0, 3), ("h3", 1, 3), ("h4", 2, 3)]
    assert first["counts"] == {"back": 30} and first["values"]["index"] == 1
    assert pings() == first
    assert len({each["values"]["draw"] for each in first["hosts"] + pings("seed=2")["hosts"]}) == 6


def test_an_app_starts_at_its_start_and_a_duration_ends_any_run(tmp_path):
    late = simulate(tmp_path, PING, "app.1.start=1min")["apps"][0]
    assert 60_000 < late["finished_ms"] < 60_001
    endless = simulate(tmp_path, PING, "app.1.options.how=ticks", "duration=1s")["apps"][0]
    assert endless["finished_ms"] is None and endless["counts"] == {"back": 10}
    traffic = '[[traffic]]\nfrom = "h1"\nto = "h2"\nrate = "1.2304Mbps"\n'
    assert simulate(tmp_path, traffic, "duration=995ms")["traffic"][0]["received"] == 100
    assert "could never end" in failure(sim(tmp_path, traffic), 2)
    assert "could never end" in failure(sim(tmp_path, PING, *sets("app.background=true")), 2)


@pytest.mark.parametrize("settings, cause", [
    (["options.how=throws"], "as asked"),
    (["options.how=crashes"], "crashed with SIGSEGV"),
    (["options.when_made=crashes"], "crashed with SIGSEGV"),
    (["options.how=exits"], "called exit()"),
    (["options.how=waits_for_ever"], "at most a year away"),
    (["options.how=spins"], "endless loop"),
    (["options.how=floods"], "over 1000000 times, and let no time pass"),
    (["options.how=stands_still"], "let no time pass"),
    (["options.how=ticks", "budget=5000"], "over 5000 times, and had not finished"),
    (["options.how=names_badly"], "a measure's name"),
    (["options.size=1473"], "the MTU of 1500 allows 1472"),
    (["options.port=9"], "can never finish")])
def test_a_faulty_app_fails_the_run_by_name(tmp_path, settings, cause):
    error = failure(sim(tmp_path, PING, *sets(*[f"app.1.{each}" for each in settings])), 1)
    assert error.startswith("the app 'ping' on h1: ") and cause in error


@pytest.mark.parametrize("how, timing, cause", [
    ("throws", "fast", "as asked"), ("crashes", "fast", "SIGSEGV"), ("crashes", "chip", "SIGSEGV")])
def test_a_faulty_program_fails_the_run_by_name(tmp_path, how, timing, cause):
    error = failure(sim(tmp_path, PING, *FABRIC, f"--timing={timing}", *sets(
        f"topology.options.how={how}", "topology.options.culprit=leaf2")), 1)
    assert error.startswith("the program 'marker' on leaf2") and cause in error


def test_a_host_drops_what_a_real_one_would(tmp_path):
    done = sim(tmp_path, PING, *sets("topology.options.how=forgets_checksums"))
    assert "can never finish" in failure(done, 1)
    assert "h2 dropped 10 datagrams as bad_ip_checksum" in done.stderr


@pytest.mark.parametrize("old, new, message", [
    ('entry = "ping"', 'entry = "ping"\noptions = { cuont = 1 }',
     ":11: app.options.cuont: unknown"),
    ('delay = "10us"', 'options = { tga = 1 }', ":4: topology.options.tga: unknown key"),
    ('entry = "ping"', "", "name one of its apps: echo, ping"),
    ('entry = "ping"', 'entry = "pong"', "did you mean 'ping'"),
    ('["h1"]', '["s1"]', "'s1' is no host"),
    ('["h1"]', '["h1", "h1"]', "twice"),
    ('["h1"]', "[]", "give a list of hosts"),
    ('["h1"]', "0", "from 1 to"),
    ('entry = "ping"', 'entry = "ping"\noptions = { to = "h9" }', "h9"),
    (f'{PROBE_APPS}"\nentry = "ping"', f'{BUILD}/tests/probe.so"', "holds no app"),
    (f'{PROBE_APPS}"\nentry = "ping"', 'absent.cpp"', "absent.cpp"),
    ("background = true", 'background = true\n[[node]]\nname = "h1"\nprogram = "wire"',
     "is a host")])
def test_a_mistake_is_named_before_anything_runs(tmp_path, old, new, message):
    assert message in failure(sim(tmp_path, PING.replace(old, new)), 2)


def test_own_numbers_reach_a_sweep_and_its_plot_and_a_crash_fails_only_its_row(tmp_path):
    done = triode("sweep", saved(tmp_path, PING), "-o", tmp_path / "out", "--seeds=3",
                  "--vary=app.1.options.count+topology.options.tag=2,4",
                  "--vary=app.1.options.how=well,crashes")
    assert done.returncode == 1
    good, bad, more, _ = rows_of(tmp_path / "out" / "summary.csv")
    assert (good["app.ping.back"], good["switch.tag"], more["app.echo.bytes"]) == ("2", "2", "400")
    assert float(good["app.ping.round_trip_ns.p50"]) < float(good["app.ping.round_trip_ns"])
    draws = [float(row["app.ping.draw"]) for row in rows_of(tmp_path / "out" / "runs.csv")[:3]]
    assert float(good["app.ping.draw"]) == pytest.approx(sum(draws) / 3)
    assert float(good["app.ping.draw_low"]) < 0 < float(good["app.ping.draw_high"])
    assert bad["status"] == "failed" and "the app 'ping' on h1: it crashed" in bad["error"]
    for flags in [[], ["--y=tag"], ["--y=back", "--y=app.echo.bytes"], ["--y=round_trip_ns.p99"]]:
        assert report_of(triode("plot", "--json", tmp_path / "out", *flags))["files"] == [
            str(tmp_path / "out" / "figure.png")]


@pytest.mark.parametrize("name", ["finished_ms", "round_trip_ns.p50", "draw_low"])
def test_a_measure_cannot_take_the_place_of_another_column(tmp_path, name):
    done = triode("sweep", "--json", saved(tmp_path, PING), "-o", tmp_path / "out",
                  *sets(f"app.1.options.measure={name}"))
    assert done.returncode != 0 and name in done.stdout


def test_an_app_that_is_cut_off_has_no_finishing_time(tmp_path):
    scenario = saved(tmp_path, PING)
    report_of(triode("sweep", "--json", scenario, "-o", tmp_path / "out", "--set=duration=1ms",
                     "--vary=app.1.options.count=1,1000"))
    assert [bool(row["app.ping.finished_ms"])
            for row in rows_of(tmp_path / "out" / "summary.csv")] == [True, False]
    table = triode("sim", scenario, *sets("duration=1ms", "app.1.options.count=1000")).stdout
    assert "h1: had not finished" in table and "h2: ran in the background" in table


def test_a_policys_figures_reach_the_report_and_the_sweep(tmp_path):
    policy = sets(f"job.policy={BUILD / 'examples' / 'spread_timeout.so'}")
    job, = report_of(sim(tmp_path, SMALL, *policy))["jobs"]
    assert job["policy_measures"]["distributions"]["timeout_ms"]["count"] > 0
    report_of(triode("sweep", "--json", tmp_path / "scenario.toml", *policy, "-o", tmp_path / "o"))
    assert float(rows_of(tmp_path / "o" / "summary.csv")[0]["policy.timeout_ms"]) == pytest.approx(
        job["policy_measures"]["distributions"]["timeout_ms"]["mean"])


def test_source_is_built_once_and_again_when_its_header_changes(tmp_path):
    folder = tmp_path / "a b$#"
    folder.mkdir()
    (tmp_path / "answer.hpp").write_text("constexpr int answer = 1;")
    (folder / "mine.cpp").write_text("""
        #include <triode/host/app.hpp>
        #include "../answer.hpp"
        struct Mine : triode::App {
          void on_start(triode::Host& host) override {
            host.measures().set("answer", answer);
            host.finish();
          }
        };
        TRIODE_APP("mine", Mine)""")

    def answer_and_builds():
        done = sim(folder, '[[app]]\nhosts = 1\nprogram = "mine.cpp"')
        return report_of(done)["apps"][0]["values"]["answer"], done.stderr.count("building")

    assert [answer_and_builds(), answer_and_builds()] == [(1, 1), (1, 0)]
    (tmp_path / "answer.hpp").write_text("constexpr int answer = 2;")
    assert answer_and_builds() == (2, 1)

    # A sweep's folder has all that it takes to repeat a run.
    report_of(triode("sweep", "--json", folder / "scenario.toml", "-o", tmp_path / "out"))
    (tmp_path / "answer.hpp").write_text("no C++ at all")
    kept, = (tmp_path / "out" / "runs").glob("*.toml")
    assert report_of(triode("sim", "--json", kept))["apps"][0]["values"] == {"answer": 2}
    assert "did not build" in failure(triode("sim", "--json", folder / "scenario.toml"), 2)


def test_a_capture_of_a_simulation_is_sound_and_replays_alike(tmp_path):
    capture = tmp_path / "run.pcapng"
    text = SMALL + '[job.stragglers]\npattern = "periodic"\npause = "300ms"\n'
    job, = report_of(sim(tmp_path, text, "--capture", capture, "--trace", tmp_path / "t"))["jobs"]
    assert job == simulate(tmp_path, text)["jobs"][0]
    assert set(map(tuple, fields(capture, "ip.checksum.status", "udp.checksum.status"))) == {
        ("1", "1")}
    assert {row[0] for row in dissected(capture, "job_id")} == {"1"}
    replayed, = report_of(triode("replay", "--json", capture))["jobs"]
    assert (replayed["blocks"], replayed["degraded_blocks"]) == (10 * 10, job["degraded_blocks"])
    assert any(event.get("cat") == "xtxn"
               for event in json.loads((tmp_path / "t").read_text())["traceEvents"])


def test_a_capture_at_any_switch_replays_through_the_same_program(tmp_path):
    capture = tmp_path / "run.pcapng"
    report = report_of(sim(tmp_path, PING, *FABRIC, "--capture", capture, "--node=leaf2"))
    replayed = report_of(triode("replay", "--json", capture, "--program", PROBE_APPS))
    assert replayed["counters"] == switches_of(report)["leaf2"]["counters"]
    assert replayed["forwarded"] == 20
    for flags, message in [(["--capture", capture, "--node=h1"], "name its switch"),
                           (["--node=s1"], "add one of those"),
                           (["--trace", tmp_path / "scenario.toml"], "both an input")]:
        assert message in failure(sim(tmp_path, PING, *flags), 2)


@pytest.mark.parametrize("timing", ["fast", "chip"])
def test_switchml_sums_exactly_under_loss(tmp_path, timing):
    """The sums are checked here from the capture, and not by the example's own code."""
    library = BUILD / "examples" / "switchml.so"
    report = report_of(triode(
        "sim", "--json", SWITCHML / "lossy.toml", f"--timing={timing}", "--capture",
        tmp_path / "run.pcapng", *sets(f"topology.program={library}", f"app.program={library}",
                                       "app.options.size=100kB", "app.options.iterations=5")))
    assert report["apps"][0]["counts"]["sums_checked"] == 4 * 5 * 25_000
    assert report["switches"][0]["counters"]["results_repeated"] > 0 < report["lost_frames"]
    parts, results = {}, {}
    for frame in map(bytes, frames_in(tmp_path / "run.pcapng")):
        rank, _, slot, use = struct.unpack_from("!BBHI", frame, 42)
        values = struct.unpack_from(f"!{(len(frame) - 50) // 4}i", frame, 50)
        if frame[29] == 254:
            assert results.setdefault((slot, use), values) == values
        else:
            parts.setdefault((slot, use), {})[rank] = values
    assert len(results) == 5 * 98
    for key, sums in results.items():
        assert len(parts[key]) == 4 and sums == tuple(map(sum, zip(*parts[key].values())))


def test_the_switchml_example_is_short_and_uses_only_public_headers():
    source = (SWITCHML / "switchml.cpp").read_text()
    assert len(source.splitlines()) < 320
    assert re.findall("#include .(triode.*).", source) == [
        "triode/chip/firmware.hpp", "triode/host/app.hpp"]


@pytest.mark.unsanitized
def test_a_new_project_builds_and_passes_against_an_installed_triode(tmp_path):
    def succeeds(*words):
        done = run(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    succeeds("cmake", "--install", BUILD, "--prefix", tmp_path / "usr")
    succeeds(tmp_path / "usr" / "bin" / "triode", "new", "my-cache")
    succeeds("cmake", "-GNinja", "-S", "my-cache", "-B", "out",
             f"-DCMAKE_PREFIX_PATH={tmp_path}/usr")
    succeeds("cmake", "--build", "out")
    assert "0 tests failed out of 2" in succeeds("ctest", "--test-dir", "out")
    assert (tmp_path / "out" / "my-cache.so").exists()


def test_a_new_project_replaces_nothing_and_has_a_plain_name(tmp_path):
    shutil.copytree(SWITCHML, tmp_path / "taken")
    assert "is there already" in failure(triode("new", "--json", tmp_path / "taken"), 2)
    assert "project's name" in failure(triode("new", "--json", tmp_path / 'a"b'), 2)
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
