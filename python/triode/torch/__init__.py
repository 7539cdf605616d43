"""Training with PyTorch through a Triode switch: see docs/training/pytorch.md for attach(), and
docs/training/sharing.md for share()."""

from ._bfloat16 import allow_bfloat16
from ._contributions import LeftOutWarning
from ._run import Run, attach
from ._samples import seed_of
from ._shared_run import SharedRun, share

__all__ = ["LeftOutWarning", "Run", "SharedRun", "allow_bfloat16", "attach", "seed_of", "share"]
