#!/usr/bin/python3
"""export.py FILE.safetensors: trains a small network on Fashion-MNIST, and saves it for Triode."""

import gzip
import json
import struct
import sys
from pathlib import Path

import numpy
import torch
from torch import nn

DATA = Path("/usr/share/datasets/fashion-mnist")


def read_idx(name: str, header_size: int) -> torch.Tensor:
    data = gzip.decompress((DATA / name).read_bytes())
    return torch.from_numpy(numpy.frombuffer(data, numpy.uint8, offset=header_size).copy())


def examples(part: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The switch gets raw pixels, so they may be scaled here, but not shifted."""
    images = read_idx(f"{part}-images-idx3-ubyte.gz", 16).view(-1, 784) / 255
    return images, read_idx(f"{part}-labels-idx1-ubyte.gz", 8).long()


def train() -> nn.Module:
    torch.manual_seed(1)
    model = nn.Sequential(nn.Linear(784, 128, bias=False), nn.ReLU(),
                          nn.Linear(128, 10, bias=False))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.002)
    images, labels = examples("train")
    for _ in range(3):
        for batch in torch.randperm(len(images)).split(128):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimiser.step()
    return model


def save_file(tensors: dict[str, torch.Tensor], path: str) -> None:
    """Stands in for safetensors.torch.save_file, which Debian 12 lacks."""
    entries, data = {}, b""
    for name, tensor in tensors.items():
        start, data = len(data), data + tensor.numpy().astype("<f4").tobytes()
        entries[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [start, len(data)]}
    header = json.dumps(entries).encode()
    Path(path).write_bytes(struct.pack("<Q", len(header)) + header + data)


def main(path: str) -> None:
    model = train()
    images, labels = examples("t10k")
    print(f"accuracy in floating point: {(model(images).argmax(1) == labels).float().mean():.2%}")
    # A layer's scale changes no class, so each is scaled to use all eight bits.
    save_file({name: weights / weights.abs().max()
               for name, weights in model.state_dict().items()}, path)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1])
