"""PyTorch's DistributedDataParallel through a Triode switch. docs/pytorch.md shows its use."""

from ._bfloat16 import allow_bfloat16
from ._run import Run, attach
from ._tally import LeftOutWarning

__all__ = ["LeftOutWarning", "Run", "allow_bfloat16", "attach"]
