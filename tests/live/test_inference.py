"""`triode infer --server`, to a live switch."""
import numpy
from captures import replay
from command import TRIODE
from lightning import outputs_of, random_images, random_layers, save_model
from testbed import SWITCH

LAYERS = random_layers(784, 30, 10)
IMAGES = random_images(200, 28, 28)


def test_a_live_switch_answers_refuses_and_bridges(star, tmp_path):
    labels = [numpy.argmax(outputs_of(LAYERS, image)) for image in IMAGES]
    for name, array in [("images", IMAGES), ("labels", labels), ("large", random_images(1, 3072))]:
        numpy.save(tmp_path / name, array)
    model = save_model(tmp_path / "net.safetensors", LAYERS)
    client, _ = star.add_hosts(2)
    switch = star.switch(f"--set=model.path={model}", "--capture", tmp_path / "run.pcapng")

    def infer(name, images, *flags):
        return client.start(TRIODE, "infer", "--json", "--server", SWITCH, "--model", name,
                            "--images", tmp_path / images, *flags)

    assert "no model 'other'; it has 'net'" in infer("other", "images.npy").finish(2)
    assert "needs an MTU of 3111" in infer("net", "large.npy").finish(2)
    assert "run `lightning`" in infer("net", "images.npy", "--port=9", "--deadline=50ms").finish(1)
    report = infer(model, "images.npy", "--labels", tmp_path / "labels.npy", "--window=8").report()
    assert (report["accuracy"], report["live"]) == (1, True)
    assert report["latency_us"]["mean"] > report["datapath_us"]
    client.run("ping", "-c1", "-w20", "10.0.0.2")

    live = switch.stop()
    assert live["counters"]["lightning.answers"] >= 200
    assert replay(tmp_path / "run.pcapng")["counters"] == live["counters"]
