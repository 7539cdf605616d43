"""Models, data sets and requests, written from their formats; and plain integer arithmetic."""
import json
import struct

import numpy

PORT = 12001
DTYPES = {"float16": "F16", "float32": "F32", "float64": "F64", "int8": "I8", "uint16": "BF16"}


def framed(entries, data):
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header + data


def safetensors(tensors):
    """uint16 stands for the bits of bfloat16."""
    entries, data = {"__metadata__": {"format": "pt"}}, b""
    for name, array in sorted(tensors.items()):
        entries[name] = {"dtype": DTYPES[array.dtype.name], "shape": array.shape,
                         "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    return framed(entries, data)


def random_layers(*widths, seed=1):
    dice = numpy.random.default_rng(seed)
    return [dice.normal(0, 0.5, (outputs, inputs)).astype("float32")
            for inputs, outputs in zip(widths, widths[1:])]


def save_model(path, layers):
    path.write_bytes(safetensors({f"fc{n}.weight": layer for n, layer in enumerate(layers, 1)}))
    return path


def random_images(count, *shape):
    return numpy.random.default_rng(2).integers(0, 256, (count, *shape), dtype="uint8")


def idx(array):
    return struct.pack(f"!HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def outputs_of(layers, image):
    scale = 255 / max(1, *(float(abs(layer).max()) for layer in layers))
    values = image.reshape(-1).astype(int)
    for layer in layers:
        weights = numpy.rint(layer.astype(float) * scale).astype(int)
        values = (numpy.sign(weights) * ((values * abs(weights)) >> 8)).sum(axis=1)
        if layer is not layers[-1]:
            values = numpy.maximum(values, 0)
        shift = int(abs(values).max()).bit_length() - 8
        values = values >> shift if shift > 0 else values * 2 ** -shift
    return values.tolist()


def request(number, model, values):
    return struct.pack("!cBBBI", b"L", 1, 0, len(model), number) + model.encode() + bytes(values)


def reply_in(payload):
    mark, kind, cause, number = struct.unpack_from("!2sBBI", payload)
    assert mark == b"L\1" and kind in (1, 2)
    if kind == 2:
        return {"id": number, "cause": cause, "text": payload[8:].decode()}
    nanoseconds, cycles, best, count = struct.unpack_from("!QIHH", payload, 8)
    return {"id": number, "ns": nanoseconds, "cycles": cycles, "class": best,
            "outputs": list(struct.unpack(f"!{count}h", payload[24:]))}
