"""Fashion-MNIST, and a small model for it. The data is Zalando Research's, under the MIT licence,
and comes from Debian's package dataset-fashion-mnist."""

import gzip
import os
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import nn

FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
BATCH = 64

Data = tuple[torch.Tensor, torch.Tensor]  # images as bytes, and labels


def load(part: str) -> Data:
    """`part` is "train" or "t10k"."""
    def read(name: str, header: int) -> torch.Tensor:
        path = FOLDER / f"{part}-{name}-ubyte.gz"
        if not path.is_file():
            raise SystemExit(f"there is no {path}; install dataset-fashion-mnist, or name its "
                             "folder in FASHION_MNIST")
        return torch.frombuffer(bytearray(gzip.decompress(path.read_bytes())), dtype=torch.uint8,
                                offset=header)

    return read("images-idx3", 16).view(-1, 784), read("labels-idx1", 8).long()


def pixels(images: torch.Tensor) -> torch.Tensor:
    return images.float() / 128 - 1


def batches(data: Data, seed: int, steps: range, rank: int, ranks: int) -> Iterator[Data]:
    """This rank's batch of each step. It depends on nothing else, so a run can start anywhere."""
    images, labels = data
    in_epoch = len(labels) // (BATCH * ranks)
    for step in steps:
        epoch, turn = divmod(step, in_epoch)
        if turn == 0 or step == steps.start:
            rng = torch.Generator().manual_seed(1000 * seed + epoch)
            order = torch.randperm(len(labels), generator=rng)
        chosen = order[(turn * ranks + rank) * BATCH:][:BATCH]
        yield pixels(images[chosen]), labels[chosen]


def accuracy(model: nn.Module, data: Data) -> float:
    images, labels = data
    with torch.no_grad():
        return float((model(pixels(images)).argmax(1) == labels).double().mean())


class Learner:
    """The model, and all that changes it."""

    def __init__(self, seed: int, steps: int) -> None:
        torch.manual_seed(seed)
        self.model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(),
                                   nn.Linear(64, 10))
        self.optimiser = torch.optim.SGD(self.model.parameters(), lr=0.1, momentum=0.9)
        self.schedule = torch.optim.lr_scheduler.CosineAnnealingLR(self.optimiser, steps)

    def update(self) -> None:
        nn.utils.clip_grad.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()
        self.schedule.step()
