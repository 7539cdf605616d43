"""`triode infer` in virtual time, and the files that it reads."""
import gzip
import io
import json
import struct

import numpy
import pytest
from command import ROOT, report_of, triode
from lightning import framed, idx, outputs_of, random_images, random_layers, safetensors, save_model
from scenarios import rows_of

LAYERS = random_layers(35, 21, 17, 5)
IMAGES = random_images(40, 5, 7)
OUTPUTS = [outputs_of(LAYERS, image) for image in IMAGES]
LABELS = numpy.arange(40, dtype="uint8") % 5
RIGHT = int((numpy.argmax(OUTPUTS, axis=1) == LABELS).sum())


def npy(array, **options):
    file = io.BytesIO()
    numpy.lib.format.write_array(file, array, **options)
    return file.getvalue()


@pytest.fixture
def infer(tmp_path):
    def run(*flags, **given):
        files = {"model": save_model(tmp_path / "net.safetensors", LAYERS).read_bytes(),
                 "images": idx(IMAGES), "labels": idx(LABELS), **given}
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        return triode("infer", "--json", *(f"--{name}={tmp_path / name}" for name in files), *flags)
    return run


def refusal_of(done):
    assert done.returncode == 2, done.stderr
    return json.loads(done.stdout)["error"]


@pytest.fixture
def lenet():
    folder = ROOT.parent / "shared" / "data" / "lenet"
    if not folder.is_dir():
        pytest.skip("needs LeNet and MNIST beside the checkout")
    return ["infer", "--json", "--model", folder / "lenet-300-100.safetensors",
            "--images", folder / "t10k-images-idx3-ubyte.gz",
            "--labels", folder / "t10k-labels-idx1-ubyte.gz"]


def test_lenet(lenet):
    report = report_of(triode(*lenet, "--noise=0,1.6569"))
    assert (report["correct"], report["images"], report["accuracy"]) == (9598, 10000, 0.9598)
    assert report["first_outputs"] == [-74, -2, 8, -32, -6, -40, -130, 202, 4, 10]
    assert report["cycles"] == 14700 + 1900 + 70 + 3 * (10 + 19)
    assert report["warnings"] == []
    assert report["runs"][1]["accuracy"] == pytest.approx(0.9588, abs=0.0015)


@pytest.mark.parametrize("flags", [[], ["--window=7", "--set=port.loss=20%"],
                                   ["--set=lightning.wavelengths=4"]])
def test_every_output_is_that_of_plain_integer_arithmetic(infer, tmp_path, flags):
    report = report_of(infer("--csv", tmp_path / "out.csv", *flags))
    rows = rows_of(tmp_path / "out.csv")
    assert [[int(row[f"output_{n}"]) for n in range(5)] for row in rows] == OUTPUTS
    assert [int(row["class"]) for row in rows] == numpy.argmax(OUTPUTS, axis=1).tolist()
    assert (report["correct"], report["accuracy"]) == (RIGHT, RIGHT / 40)
    assert (report["resent"] > 0) == ("--window=7" in flags)


def test_latency_is_the_cycles_and_the_wait_for_them(infer):
    alone = report_of(infer("--set=lightning.sample_rate=16MHz"))
    assert alone["latency_us"]["mean"] == alone["cycles"] == 3 * 21 + 2 * 17 + 2 * 5 + 3 * 29
    queued = report_of(infer("--set=lightning.sample_rate=16MHz", "--window=4"))
    assert queued["latency_us"]["p50"] == 4 * alone["cycles"]


def test_a_busy_switch_is_asked_again(infer):
    report = report_of(infer("--set=lightning.longest_wait=0s", "--window=3"))
    assert report["correct"] == RIGHT and report["resent"] > 0


def test_silence_is_a_failure(infer, tmp_path):
    (tmp_path / "out.csv").write_text("older")
    done = infer("--set=port.loss=100%", "--csv", tmp_path / "out.csv")
    assert done.returncode == 1 and "no answer came in 10" in done.stderr
    assert (tmp_path / "out.csv").read_text() == "older"


def test_noise_follows_its_seed_and_is_plotted(infer, tmp_path):
    one, again, other = (report_of(infer("--noise=20", f"--seed={seed}"))["first_outputs"]
                         for seed in (1, 1, 2))
    assert one == again != other and one != OUTPUTS[0]
    done = infer("--noise=0,20,40", "--seeds=2")
    assert [(run["noise"], run["seed"]) for run in report_of(done)["runs"]] == [
        (0, 1), (20, 1), (20, 2), (40, 1), (40, 2)]
    (tmp_path / "noise.json").write_text(done.stdout)
    report_of(triode("plot", "--json", tmp_path / "noise.json"))
    assert (tmp_path / "noise.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("images, labels", [
    (gzip.compress(idx(IMAGES)), gzip.compress(npy(LABELS))),
    (npy(IMAGES.reshape(40, 35)), npy(LABELS.astype("int64").reshape(40, 1))),
    (npy(IMAGES.astype(">i4"), version=(2, 0)), npy(LABELS.astype("float32"), version=(3, 0)))],
    ids=["packed", "flat", "wide"])
def test_data_sets_in_other_forms(infer, images, labels):
    report = report_of(infer(images=images, labels=labels))
    assert (report["correct"], report["first_outputs"]) == (RIGHT, OUTPUTS[0])


@pytest.mark.parametrize("dtype", ["float16", "float64", "bfloat16"])
def test_weights_of_other_types(infer, dtype):
    if dtype == "bfloat16":
        stored = [(layer.view("uint32") >> 16).astype("uint16") for layer in LAYERS]
        layers = [(bits.astype("uint32") << 16).view("float32") for bits in stored]
    else:
        layers = stored = [layer.astype(dtype) for layer in LAYERS]
    model = safetensors({f"{n}.weight": layer for n, layer in enumerate(stored)})
    assert report_of(infer(model=model))["first_outputs"] == outputs_of(layers, IMAGES[0])


def test_weights_or_pixels_that_are_too_small_get_a_warning(infer):
    assert report_of(infer())["warnings"] == []
    model = safetensors({f"{n}.weight": layer / 20 for n, layer in enumerate(LAYERS)})
    assert "'0.weight' reach only" in report_of(infer(model=model))["warnings"][0]
    assert "zero for 40" in report_of(infer(images=idx(IMAGES // 128)))["warnings"][0]


@pytest.mark.parametrize("names, widths", [
    (["2", "10", "11"], (35, 35, 35, 35)), (["input", "hidden", "out"], (35, 21, 17, 5)),
    (["input", "hidden.0", "hidden.1", "end"], (35, 9, 9, 9, 5))])
def test_layers_go_by_number_or_else_by_shape(infer, names, widths):
    layers = random_layers(*widths)
    model = safetensors({f"{name}.weight": layer for name, layer in zip(names, layers)})
    assert report_of(infer(model=model))["first_outputs"] == outputs_of(layers, IMAGES[0])


ONES = numpy.ones((35, 35), "float32")
SOUND = safetensors({"fc1.weight": ONES})


def entry(**changes):
    return {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8], **changes}


@pytest.mark.parametrize("model, words", [
    (b"", "no safetensors"), (b"PK\3\4" + bytes(20), "torch.save"),
    (SOUND[:40], "ends within its header"), (SOUND[:-1], "fc1.weight.data_offsets: the file is"),
    (SOUND + b"!", "last 1 bytes"), (SOUND.replace(b'"shape"', b'"shape!'), "not valid JSON"),
    (framed({"a.weight": entry(shape=[2, 2])}, bytes(8)), "needs 16 bytes, and has 8"),
    (framed({"a.weight": entry(shape=[2**62, 2**62, 8])}, bytes(8)), "a.weight.shape"),
    (framed({"a.weight": entry(), "b.weight": entry()}, bytes(8)), "does not begin where"),
    (framed({"a.weight": 3}, b""), "'a.weight' is no tensor"), (framed({}, b""), "not 0"),
    (struct.pack("<Q", 9005) + b'{"a":' + b"[" * 9000, "nests at most"),
    (safetensors({"fc.weight": ONES, "fc.bias": ONES[0]}), "'fc.bias' is a bias"),
    (safetensors({"conv.weight": ONES.reshape(5, 7, 5, 7)}), "'conv.weight' of the shape [5, 7, 5"),
    (safetensors({"norm.weight": ONES[0]}), "'norm.weight' of the shape [35] is not supported"),
    (safetensors({"fc.weight": ONES.astype("int8")}), "'fc.weight' holds I8"),
    (safetensors({"fc.weight": ONES * numpy.nan}), "nan"),
    (safetensors({"fc.weight": ONES[:0]}), "a layer has 1 to"),
    (safetensors({"1.weight": ONES[:9], "2.weight": ONES}), "'1.weight' before it gives 9"),
    (safetensors({"a.weight": ONES, "b.weight": ONES}), "no certain place")],
    ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_model_is_named(infer, tmp_path, model, words):
    error = refusal_of(infer(model=model))
    assert error.startswith(str(tmp_path / "model")) and words in error


@pytest.mark.parametrize("given, words", [
    ({"images": b"pixels"}, "neither IDX nor .npy"), ({"images": idx(IMAGES)[:-1]}, "cut short"),
    ({"images": gzip.compress(idx(IMAGES))[:-3]}, "cut short"),
    ({"images": idx(IMAGES) + b"!"}, "goes on after"), ({"images": idx(IMAGES[:0])}, "(0, 5, 7)"),
    ({"images": struct.pack("!HBB3I", 0, 8, 3, *[2**32 - 1] * 3)}, "1 to 1073741824 values"),
    ({"images": npy(IMAGES / 256)}, "raw pixels"),
    ({"images": npy(numpy.asfortranarray(IMAGES))}, "ascontiguousarray"),
    ({"images": npy(numpy.array([{}]))}, "the dtype '|O'"),
    ({"images": idx(IMAGES[:, :4])}, "takes 35 values, and the request has 28"),
    ({"labels": idx(LABELS[:39])}, "has 39 labels"), ({"labels": idx(IMAGES)}, "one number for"),
    ({"labels": npy(-LABELS.astype(int))}, "item 1 holds -1")],
    ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_data_set_is_named(infer, given, words):
    assert words in refusal_of(infer(**given))
