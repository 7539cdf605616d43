"""`triode import`, on real profiles and on made-up ones whose right reading is known."""
import gzip
import json

import pytest
from command import report_of, triode
from scenarios import job_of, saved


def event(name, start_ms, length_ms, cat="user_annotation", **args):
    return {"ph": "X", "cat": cat, "name": name, "ts": 1e12 + 1e3 * start_ms,
            "dur": 1e3 * length_ms, "args": {key.replace("_", " "): args[key] for key in args}}


def gloo_step(at, values=(5000, 7000), compute=60):
    """It waits for 30 ms after its last bucket, and then updates for 10."""
    events = [event(f"ProfilerStep#{at}", at, compute + 40),
              event("gloo:broadcast", at + 1, 0), event("aten::mm", at + 2, 9, "cpu_op")]
    for ready, count in zip((20, compute), values):
        events += [event("c10d::allreduce_", at + ready, 0.1, "cpu_op"),
                   event("gloo:all_reduce", at + ready + 5, 25, Input_Dims=[[count]],
                         Input_type=["float"])]
    return events


def profile(folder, events, rank=0):
    path = folder / f"rank{rank}.json"
    path.write_text(json.dumps({"distributedInfo": {"rank": rank, "world_size": 4},
                                "traceEvents": events[::-1]}))
    return path


def imported(*words):
    return report_of(triode("import", "--json", *words))


def test_waiting_is_no_compute_and_ranks_are_averaged(tmp_path):
    quick = profile(tmp_path, gloo_step(0) + gloo_step(100) + [event("ProfilerStep#9", 200, 0.1)])
    slow = profile(tmp_path, gloo_step(0, compute=80) + gloo_step(120, compute=80), rank=1)
    slow.write_bytes(gzip.compress(slow.read_bytes()))
    report = imported(quick, slow, "-o", tmp_path / "w.toml")
    assert report == {
        "version": 1, "steps": 2, "ranks": 4, "profiles": 2, "compute_ms": 80, "update_ms": 10,
        "waiting_ms": 30, "left_out": {"gloo:broadcast": 4},
        "buckets": [{"bytes": 20_000, "ready_ms": 20}, {"bytes": 28_000, "ready_ms": 70}]}
    job = job_of(tmp_path, 'iterations = 2\n[[job]]\nworkers = 4\nworkload = "w.toml"\n')
    assert job["bytes"] == 48_000 and job["iteration_ms"]["mean"] == pytest.approx(80, abs=0.1)


def test_a_bucket_is_ready_when_the_gpu_has_it_even_if_its_kernel_must_queue(tmp_path):
    events = [event("ProfilerStep#1", 0, 100)]
    for call, work, kernel in [(5, (1, 29), (30, 40)), (10, (30, 20), (70, 20))]:
        events += [
            event("record_param_comms", call, 1, "cpu_op", In_msg_nelems=8000, dtype="BFloat16"),
            event("nccl:all_reduce", call + 0.1, 0.1),
            event("nccl:all_reduce", *kernel, "gpu_user_annotation"),
            event("gemm", *work, "kernel", correlation=call),
            event("ncclDevKernel_AllReduce_Sum", *kernel, "kernel", correlation=call + 1)]
    report = imported(profile(tmp_path, events))
    assert report["buckets"] == [{"bytes": 16_000, "ready_ms": 30},
                                 {"bytes": 16_000, "ready_ms": 50}]
    assert (report["compute_ms"], report["waiting_ms"]) == (60, 40)
    done = triode("import", profile(tmp_path, events[:5] + events[6:]))
    assert done.returncode == 2 and "lacks the kernels" in done.stderr


def test_a_bare_list_of_events_reads_the_same(tmp_path):
    bare = imported(saved(tmp_path, json.dumps(gloo_step(0)), "bare.json"))
    assert bare == {**imported(profile(tmp_path, gloo_step(0))), "ranks": 1}


def test_a_real_profile_of_resnet50(public_traces):
    report = imported(public_traces / "profile-resnet50.json.gz")
    assert (report["steps"], report["ranks"], report["left_out"]) == (3, 2, {"nccl:broadcast": 6})
    assert [bucket["bytes"] // 4 for bucket in report["buckets"]] == [
        2049000, 7875584, 6563840, 6637568, 2431040]
    assert report["buckets"][-1]["ready_ms"] < report["compute_ms"] < 222.4


@pytest.mark.parametrize("name, cause", [("128-ranks", "the steps disagree"),
                                         ("no-all-reduce", "it has no all-reduce")])
def test_a_real_profile_that_is_no_use_gets_advice(public_traces, name, cause):
    done = triode("import", public_traces / f"profile-{name}.json.gz")
    assert done.returncode == 2 and cause in done.stderr and "record_shapes=True" in done.stderr


@pytest.mark.parametrize("text, cause", [
    (gloo_step(0) + gloo_step(100, (5000, 9000)), "20000, 28000 bytes, and another 20000, 36000"),
    (gloo_step(0)[1:], "no step with an all-reduce"),
    ([event("ProfilerStep#1", 0, 9), event("gloo:all_reduce", 1, 1)], "have no sizes"),
    (gloo_step(0, (5000, 10 ** 30)), "at most"),
    ('{"traceEvents": [{"name": "a", ', "cut short"), ("", "not JSON"), ("{}", "no trace"),
    ('{"traceEvents": [3, null, {"ts": "x", "args": 1}]}', "no all-reduce"),
    ('{"traceEvents": ' + "[" * 100, "nested over")])
def test_a_failure_names_its_cause_and_keeps_the_older_file(tmp_path, text, cause):
    path = saved(tmp_path, text, "p.json") if isinstance(text, str) else profile(tmp_path, text)
    older = saved(tmp_path, "older", "w.toml")
    done = triode("import", path, "-o", older)
    assert done.returncode == 2 and cause in done.stderr and older.read_text() == "older"


def test_one_rank_is_not_counted_twice_and_no_profile_is_replaced(tmp_path):
    path = profile(tmp_path, gloo_step(0))
    assert "second profile of rank 0" in triode("import", path, path).stderr
    assert triode("import", path, "-o", path).returncode == 2 and imported(path)["steps"] == 1
