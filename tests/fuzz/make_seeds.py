"""make_seeds.py FOLDER: writes a few sound inputs for each fuzzer to start from."""
import io
import struct
import sys
from pathlib import Path

import numpy

sys.path.insert(0, str(Path(__file__).parent.parent / "support"))
import lightning  # noqa: E402
import pcapng  # noqa: E402
from trio_ml import full, plain  # noqa: E402

IP = bytes.fromhex("4500001400000000401100000a0000010a000002")


def captures():
    cooked = bytes.fromhex("0000000100060200000000010000") + b"\x08\x00"
    for order in "<>":
        yield struct.pack(order + "IHHiIII4I", 0xA1B2C3D4, 2, 4, 0, 0, 96, 101, 1, 2, 20, 30) + IP
        writer = pcapng.Blocks(order)
        yield b"".join([writer.section((1, b"comment")), writer.interface(1, 0, (9, b"\x89")),
                        writer.interface(113, 96, (14, bytes(8))), writer.interface(0),
                        writer.packet(1, 5, cooked + IP, (2, b"\1\0\0\1")),
                        writer.packet(2, 6, b"\2\0\0\0" + IP), writer.simple_packet(IP, 20)])


def gradients():
    for payloads in [[full(0, rank, kind=4, epoch=0, values=[16], ranks=[]) for rank in range(3)],
                     [full(1, rank, values=[1, 2]) for rank in range(3)],
                     [full(1, 0, values=[1]) + full(1, 1, values=[1]), full(1, 2, kind=2)],
                     [plain(2, rank, values=[1]) for rank in range(3)]]:
        yield b"".join(struct.pack("!BH", 0x30, len(payload)) + payload for payload in payloads)


def models():
    first, second = lightning.random_layers(3, 2, 1)
    yield lightning.safetensors({"fc1.weight": first, "fc2.weight": second.astype("float16")})
    yield lightning.safetensors({"in.weight": first.astype("float64"),
                                 "out.weight": second.astype("uint16")})


def data_sets():
    for array in [lightning.random_images(2, 2, 3), lightning.random_images(5)]:
        yield lightning.idx(array)
        for dtype, version in [("u1", (1, 0)), (">i8", (2, 0)), ("<f4", (3, 0))]:
            numpy.lib.format.write_array(file := io.BytesIO(), array.astype(dtype), version)
            yield file.getvalue()


for target in [captures, gradients, models, data_sets]:
    folder = Path(sys.argv[1], target.__name__)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target()):
        (folder / f"seed{number}").write_bytes(seed)
