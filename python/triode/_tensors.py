"""Finds the values of a tensor where they lie, or says why the worker cannot use them there."""

import ctypes
import sys
from dataclasses import dataclass
from typing import Any

NATIVE_ORDER = "@=" + ("<" if sys.byteorder == "little" else ">")
FORMATS = {"f": "float32", "i": "int32", "l": "int32"}


@dataclass(frozen=True)
class Values:
    address: int
    count: int
    type: str
    owner: object  # keeps the memory where it is


def values_of(tensor: object) -> Values:
    # PyTorch is optional. A caller that has one of its tensors has already imported it.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(tensor, torch.Tensor):
        return of_torch(tensor)
    return of_buffer(tensor)


def wrong_type(name: object) -> TypeError:
    return TypeError(f"the tensor holds {name}; convert it to float32 or int32")


def of_torch(tensor: Any) -> Values:
    if tensor.device.type != "cpu":
        raise ValueError(f"the tensor is on the device {tensor.device}; move it with .cpu()")
    if str(tensor.layout) != "torch.strided":
        raise ValueError(f"the tensor has the layout {tensor.layout}; use .to_dense()")
    name = str(tensor.dtype).removeprefix("torch.")
    if name not in FORMATS.values():
        raise wrong_type(tensor.dtype)
    # Ranks that laid one shape out in two ways would add values that do not belong together.
    if not tensor.is_contiguous():
        raise ValueError(f"the tensor is not contiguous: its strides are {tensor.stride()}; "
                         "use .contiguous()")
    if tensor.is_neg():
        raise ValueError("the tensor is a negated view; use .resolve_neg()")
    # A view of its own holds the memory even if the tensor's `data` is replaced.
    return Values(tensor.data_ptr(), tensor.numel(), name, tensor.detach())


def of_buffer(array: Any) -> Values:
    try:
        view = memoryview(array)
    except (TypeError, ValueError):
        if hasattr(array, "dtype"):
            raise wrong_type(array.dtype) from None
        raise TypeError(f"a {type(array).__name__} is no tensor; give a NumPy array, a PyTorch "
                        "tensor or another writable buffer") from None
    name = FORMATS.get(view.format.lstrip(NATIVE_ORDER))
    if name is None or view.itemsize != 4:
        raise wrong_type(getattr(array, "dtype", f"values of the format {view.format!r}"))
    if view.readonly:
        raise ValueError("the array is read-only, and the sums replace its values; copy it")
    if not view.c_contiguous:
        raise ValueError(f"the array is not C-contiguous: its strides are {view.strides}; "
                         "use numpy.ascontiguousarray()")
    address = ctypes.addressof(ctypes.c_char.from_buffer(view)) if view.nbytes else 0
    return Values(address, view.nbytes // 4, name, view)
