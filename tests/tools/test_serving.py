"""`triode serving`, against queueing theory and the models' known sizes."""
import pytest
from command import ROOT, report_of, triode
from scenarios import saved, sets

EXAMPLE = ROOT / "examples" / "inference" / "serving.toml"

# Each request keeps all ten cores busy for a millisecond, and 1 Mbit/s is 1,000 of them a second.
ONE_QUEUE = """
loads = ["500kbps"]
requests = 50000
runs = 1
[[accelerator]]
name = "slow"
cores = 10
clock = "10MHz"
watts = 3
layer_latency = "7ms"
[[model]]
name = "flat"
input = 125
layers = [{ inputs = 5000, outputs = 20 }]
"""


def serve(*words):
    return report_of(triode("serving", "--json", *words))


def test_one_queue_is_as_pollaczek_and_khinchine_say(tmp_path):
    point, = serve(saved(tmp_path, ONE_QUEUE))["points"]
    assert (point["utilisation"], point["energy_j"]) == pytest.approx((0.5, 0.003))
    assert point["serve_ms"]["mean"] - 7 == pytest.approx(1.5, rel=0.02)
    assert point["always_on_energy_j"] == pytest.approx(0.006, rel=0.02)


def test_short_dot_products_are_regrouped(tmp_path):
    point, = serve(saved(tmp_path, ONE_QUEUE), "--loads=1kbps",
                   *sets("requests=1", "model.layers.inputs=200"))["points"]
    assert point["serve_ms"]["mean"] == pytest.approx(7 + 0.2048, abs=0.001)


def test_the_example_has_the_models_known_sizes_and_is_plotted(tmp_path):
    done = triode("serving", "--json", EXAMPLE, "--loads=1Mbps,60Mbps", "--set=runs=2")
    report = report_of(done)
    billions = {model["name"]: model["multiplications"] / 1e9 for model in report["models"]}
    assert [billions[name] for name in ("AlexNet", "ResNet-18", "VGG-16", "VGG-19")] == (
        pytest.approx([0.71, 1.81, 15.47, 19.63], abs=0.005))  # as torchvision lists them
    assert [point["ratio"] for point in report["points"][::4]] == [1, 1]
    (tmp_path / "serving.json").write_text(done.stdout)
    report_of(triode("plot", "--json", tmp_path / "serving.json"))
    assert (tmp_path / "serving.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("assignment, words", [
    ("version=2", "upgrade"), ("loads=60", "loads"), ("loads=0bps", "at least 1kbps"),
    ("accelerator.latency.flot=1ms", "did you mean 'flat'"), ("model.layers.kernal=3", "'kernel'"),
    ("model.layers.side=1000000000", "at most 1e+18"), ("runs=1000", "too large")])
def test_a_bad_study_is_named(tmp_path, assignment, words):
    done = triode("serving", saved(tmp_path, ONE_QUEUE), *sets(assignment))
    assert done.returncode == 2 and words in done.stderr
