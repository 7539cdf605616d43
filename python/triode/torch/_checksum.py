"""A digest by which ranks compare their parameters."""

import ctypes
import hashlib
from collections.abc import Iterable

import torch


def memory_of(packed: torch.Tensor) -> "ctypes.Array[ctypes.c_char]":
    """It lasts as long as the tensor. Not by way of NumPy, which PyTorch does not require."""
    memory = ctypes.c_char * (packed.numel() * packed.element_size())
    return memory.from_address(packed.data_ptr())


def checksum_of(tensors: Iterable[torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        packed = tensor.detach().cpu().contiguous()
        digest.update(memory_of(packed))
    return digest.hexdigest()
