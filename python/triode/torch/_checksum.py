"""A digest by which ranks compare their parameters."""

import ctypes
import hashlib
from collections.abc import Iterable

import torch


def checksum_of(tensors: Iterable[torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        packed = tensor.detach().cpu().contiguous()
        # Not by way of NumPy, which PyTorch does not require.
        memory = ctypes.c_char * (packed.numel() * packed.element_size())
        digest.update(memory.from_address(packed.data_ptr()))
    return digest.hexdigest()
