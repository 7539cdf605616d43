"""Counts whose gradients the sums hold, and warns a rank that is being left out of them."""

import warnings
from collections import Counter
from collections.abc import Iterable

from .. import Block, Reduction


class LeftOutWarning(UserWarning):
    """The switch has summed gradients without this rank's."""


class ContributionStats:
    def __init__(self, rank: int) -> None:
        self._rank = rank
        self._blocks: Counter[Block] = Counter()
        self._steps = 0
        self._steps_missed = 0  # in whole or in part
        self._steps_sat_out = 0
        self._next_warning = 1

    def add_step(self, reductions: Iterable[Reduction], sat_out: bool) -> None:
        blocks = Counter(block for each in reductions for block in each.blocks)
        self._blocks.update(blocks)
        self._steps += 1
        self._steps_missed += any(self._rank not in block.contributors for block in blocks)
        self._steps_sat_out += sat_out
        if self._steps_missed == self._next_warning:
            self._next_warning *= 10
            warnings.warn(f"rank {self._rank} is late, and is being left out of sums: so far "
                          f"{self._summary()}; under the policy `wait`, every sum holds every "
                          "rank's gradients", LeftOutWarning)

    def share(self, rank: int) -> float:
        """The share of all blocks that hold the gradients of `rank`."""
        total = sum(self._blocks.values())
        return 1 - self._blocks_without(rank) / total if total else 1.0

    def warn_of_total(self) -> None:
        if self._steps_missed:
            warnings.warn(f"rank {self._rank} was left out of sums: in all {self._summary()}",
                          LeftOutWarning)

    def _blocks_without(self, rank: int) -> int:
        return sum(count for block, count in self._blocks.items() if rank not in block.contributors)

    def _summary(self) -> str:
        return (f"{self._blocks_without(self._rank)} of {sum(self._blocks.values())} blocks lack "
                f"its gradients, and it sat out {self._steps_sat_out} of {self._steps} steps")
