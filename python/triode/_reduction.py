"""What an all-reduce gives back."""

import ctypes
import functools
import struct
from dataclasses import dataclass

from . import _native

BLOCK_SIZE = ctypes.sizeof(_native.Block)
BLOCK = struct.Struct(f"32s??{BLOCK_SIZE - 34}x")


@dataclass(frozen=True)
class Block:
    contributors: frozenset[int]
    """The block's values are the sum of exactly these ranks'."""
    aged: bool
    """A timer thread closed it."""
    overflow: bool
    """In an int32 job: a value was out of range, so the block's sums are wrong."""


@functools.lru_cache(maxsize=1024)
def block_of(bits: bytes, aged: bool, overflow: bool) -> Block:
    words = struct.unpack("4Q", bits)
    ranks = frozenset(rank for rank in range(256) if words[rank // 64] >> (rank % 64) & 1)
    return Block(ranks, aged, overflow)


class Reduction:
    """Every rank gets the same. Value i of the tensor lies in block i // block_size."""

    def __init__(self, native: _native.Reduction) -> None:
        self.generation: int = native.generation
        self.complete: bool = native.complete
        """Whether every block holds every rank's values, as it always does under `wait`."""
        self.block_size: int = native.block_size
        self._blocks = ctypes.string_at(native.blocks, native.block_count * BLOCK_SIZE)

    @functools.cached_property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block_of(*fields) for fields in BLOCK.iter_unpack(self._blocks))

    @property
    def overflowed(self) -> bool:
        return any(block.overflow for block in self.blocks)

    def __repr__(self) -> str:
        return f"<Reduction {self.generation}, of {len(self._blocks) // BLOCK_SIZE} blocks>"
