#!/usr/bin/python3
"""Trains on Fashion-MNIST in a job with the policy `share`. Kill any rank, and start it again."""

import argparse
import time

import fashion
import torch
import triode.torch
from torch.utils.data import TensorDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--compute", type=float, default=0.005, metavar="SECONDS",
                    help="emulated, in each micro-batch")
arguments = parser.parse_args()

loss_function = torch.nn.CrossEntropyLoss()
learner = fashion.Learner(seed=1, steps=arguments.steps)
with triode.torch.share(learner.model, TensorDataset(*fashion.load("train")), 8, learner.update,
                        state=[learner.optimiser, learner.schedule], steps=arguments.steps) as run:
    for images, labels in run:
        loss = loss_function(learner.model(fashion.pixels(images)), labels)
        loss.backward()
        time.sleep(arguments.compute)

accuracy = fashion.accuracy(learner.model, fashion.load("t10k"))
print(f"rank {run.worker.rank}: {run.step} steps, restored at {run.restored_at}, "
      f"checksum {run.checksum()[:16]}, accuracy {accuracy:.1%}")
