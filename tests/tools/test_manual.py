"""The manual says what the product does."""
import os
import re
import shutil
import subprocess
import tempfile

import pytest
from command import BUILD, PATIENCE, ROOT, run
from testbed import ENVIRONMENT, Star


def test_the_tables_of_chip_timing_are_the_models():
    tables = run(BUILD / "model_aggregation").stdout.split("\n\n")
    manual = (ROOT / "docs" / "results/chip-timing.md").read_text()
    assert [table in manual for table in tables] == [True, True]


def blocks_of(page, kind):
    return re.findall(f"```{kind}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def run_with_examples(script, folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    done = run("bash", "-ec", script, cwd=folder,
               env={**ENVIRONMENT, "PATH": f"{BUILD}{os.pathsep}{ENVIRONMENT['PATH']}"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_scenario_works_as_it_is_written(tmp_path):
    (tmp_path / "scenario.toml").write_text("".join(blocks_of("reference/scenarios.md", "toml")))
    assert "verified: sums" in run_with_examples("triode sim scenario.toml", tmp_path)


def test_the_guide_to_workloads_works_as_it_is_written(tmp_path):
    (tmp_path / "scenario.toml").write_text(blocks_of("stragglers/workloads.md", "toml")[0])
    script = blocks_of("stragglers/workloads.md", "sh")[0] + "triode sim scenario.toml"
    output = run_with_examples(script, tmp_path)
    assert "baselines/figure.png" in output and "in 2 buckets" in output


def test_the_notebook_works_as_it_is_written(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(blocks_of("stragglers/notebook.md", "python")[0])
    assert re.fullmatch(r"[\d.]+\n\[\('wait', [\d.]+\), \('adaptive', [\d.]+\)\]\n",
                        capsys.readouterr().out)


def test_the_policy_works_as_it_is_written(tmp_path):
    (tmp_path / "strikes.cpp").write_text(blocks_of("stragglers/custom-policy.md", "cpp")[0])
    table = run_with_examples(blocks_of("stragglers/custom-policy.md", "sh")[0], tmp_path)
    times = [float(time) for time in re.findall(r"^\d+ +90 +([\d.]+) ", table, re.M)]
    assert len(times) == 3 and times[0] < times[1] < times[2]


def test_the_standing_lab_works_as_it_is_written(tmp_path, namespaces):
    with tempfile.TemporaryDirectory() as folder:
        script = f"export XDG_RUNTIME_DIR={folder}; trap 'triode lab down || true' EXIT\n"
        output = run_with_examples(script + blocks_of("stragglers/lab.md", "sh")[1], tmp_path)
    assert len(re.findall("verified +true", output)) == 6 and "'lab' is down" in output


def test_planning_works_as_it_is_written(tmp_path):
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    script = blocks_of("planning/planning.md", "sh")[0] + blocks_of("planning/plans.md", "sh")[0]
    assert "verified" in run_with_examples(script, tmp_path)


def test_plans_change_as_it_is_written(tmp_path, namespaces):
    with tempfile.TemporaryDirectory() as folder:
        script = f"export XDG_RUNTIME_DIR={folder}; trap 'triode lab down || true' EXIT\n"
        script += blocks_of("planning/plans.md", "sh")[2]
        assert "move job 1" in run_with_examples(script, tmp_path)


def test_inference_works_as_it_is_written(tmp_path, namespaces):
    script = "".join(blocks_of("photonics/inference.md", "sh")[:2])
    with tempfile.TemporaryDirectory() as folder:
        output = run_with_examples(f"export XDG_RUNTIME_DIR={folder}\n"
                                   f"trap 'triode lab down || true' EXIT\n{script}", tmp_path)
    exact, emulated = map(float, re.findall(r"accuracy.*?([\d.]+)%", output))
    assert exact > 80 and emulated == pytest.approx(exact, abs=2)
    assert (tmp_path / "noise.png").exists()


def test_the_fibre_works_as_it_is_written(tmp_path):
    (tmp_path / "scenario.toml").write_text(blocks_of("photonics/fibre.md", "toml")[0])
    script = blocks_of("photonics/fibre.md", "sh")[0] + "triode sim scenario.toml"
    output = run_with_examples(script, tmp_path)
    times = re.search(r"^mean +([\d.]+) +([\d.]+)", output, re.M).groups()
    row = "| all | | | {:.2f} ms | {:.2f} ms |".format(*(float(time) / 1000 for time in times))
    assert row in (ROOT / "docs" / "results/photonics.md").read_text()
    assert "score at leaf1/spine1" in output


def run_in_namespaces(script, folder):
    """A namespace of process ids ends whatever the script leaves running."""
    return subprocess.run(
        [*Star.UNSHARE, "--mount-proc", "--pid", "--kill-child", "bash", "-c", script],
        cwd=folder, timeout=PATIENCE, text=True, stdout=subprocess.PIPE,
        env={**ENVIRONMENT, "PATH": f"{BUILD}{os.pathsep}{ENVIRONMENT['PATH']}"}).stdout


def test_the_testbed_of_namespaces_works_as_it_is_written(namespaces):
    script = blocks_of("switch/testbeds.md", "sh")[0]
    output = run_in_namespaces(script.replace("build/triode", "triode"), ROOT)
    assert re.search("verified +true", output) and output.count("[11, 22, 33]") == 2


def test_the_guides_to_controllers_and_loops_work_as_they_are_written(tmp_path, namespaces):
    (tmp_path / "examples").mkdir()
    for name in ["router.toml", "learning_controller.py"]:
        shutil.copy(ROOT / "examples" / name, tmp_path / "examples")
    (tmp_path / "build").symlink_to(BUILD)
    routes, learning = blocks_of("switch/controllers.md", "sh")
    output = run_in_namespaces(routes, tmp_path)
    assert "bytes from 172.16.0.1" in output and "Net Unreachable" in output
    assert "is on port 2" in run_in_namespaces(learning, tmp_path)
    output = run_in_namespaces(blocks_of("switch/bridging.md", "sh")[0], tmp_path)
    assert re.search(r"2 +blocking, alternate.*2 +forwarding, root", output, re.S)


@pytest.mark.unsanitized
def test_the_tutorial_on_protocols_works_as_it_is_written(tmp_path, namespaces):
    """Runs each `sh` block, expects each `text` block, and finds each excerpt in the project."""
    page = (ROOT / "docs" / "firmware/protocols.md").read_text()
    folder = tmp_path
    for kind, text in re.findall("```(.*?)\n(.*?)```", page, re.S):
        if kind == "sh":
            output = run_in_namespaces("set -e\n" + text, folder)
            folder = tmp_path / "cache"
        elif kind == "text":
            assert [part for part in text.split("...\n") if part.strip() not in output] == []
        else:
            name = "cache.cpp" if kind == "cpp" else "scenario.toml"
            assert text in (folder / name).read_text()
    assert (folder / "results" / "figure.png").exists()


def test_the_tutorial_works_as_it_is_written(tmp_path, namespaces):
    """Runs each `sh` block but the build, saves each `cpp` block, and expects each `text` block."""
    tutorial = (ROOT / "docs" / "firmware/tutorial.md").read_text()
    blocks = re.findall("```(.*?)\n(.*?)```", tutorial, re.S)
    for name, target in [("build", BUILD), ("examples", ROOT / "examples")]:
        (tmp_path / name).symlink_to(target)
    subprocess.run(["bash", "-ec", blocks[1][1]], cwd=tmp_path, check=True)
    source = tmp_path / "firmware" / "quota.cpp"

    output = ""
    for kind, text in blocks[2:]:
        if kind == "cpp" and not source.exists():
            source.write_text(text)
        elif kind == "cpp":
            function = re.compile(re.escape(text.splitlines()[0]) + ".*?\n  }\n", re.S)
            source.write_text(function.sub(text, source.read_text()))
        elif kind == "sh":
            output = run_in_namespaces(text, source.parent)
        else:
            for part in text.split("...\n"):
                assert part.strip() in output
