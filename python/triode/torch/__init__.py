"""PyTorch's DistributedDataParallel through a Triode switch; see docs/training/pytorch.md."""

from ._bfloat16 import allow_bfloat16
from ._contributions import LeftOutWarning
from ._run import Run, attach

__all__ = ["LeftOutWarning", "Run", "allow_bfloat16", "attach"]
