"""A training state as bytes. It comes from the network, so loading it must run no code.

torch.load(weights_only=True) would do, but in PyTorch 1.13 it cannot even read a float.
"""

import collections
import io
import pickle
from typing import Any

import torch

from .. import Error
from ._checksum import memory_of

CONTAINERS = {"OrderedDict": collections.OrderedDict, "Counter": collections.Counter,
              "defaultdict": collections.defaultdict, "dict": dict, "list": list}


class Writer(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            packed = value.detach().cpu().contiguous()
            return str(value.dtype), tuple(value.shape), bytearray(memory_of(packed))
        if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
            return (value.item(),)
        return None


class Reader(pickle.Unpickler):
    def persistent_load(self, saved: Any) -> Any:
        if len(saved) == 1:
            return saved[0]
        name, shape, memory = saved
        dtype = getattr(torch, name.removeprefix("torch."))
        if not memory:
            return torch.empty(shape, dtype=dtype)
        return torch.frombuffer(memory, dtype=dtype).view(shape).clone()

    def find_class(self, module: str, name: str) -> Any:
        if module in ("collections", "builtins") and name in CONTAINERS:
            return CONTAINERS[name]
        raise Error(f"the training state holds a {module}.{name}; let each state_dict() hold only "
                    "tensors, numbers, text, lists and dictionaries")


def dump_plain_data(value: Any) -> bytes:
    saved = io.BytesIO()
    Writer(saved, protocol=5).dump(value)
    return saved.getvalue()


def load_plain_data(saved: bytes) -> Any:
    return Reader(io.BytesIO(saved)).load()
