"""A worker's steps under the policy `share`."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Callable, Optional

from . import _native
from ._connection import Connection
from ._errors import Error, WorkerError
from ._native import check, library
from ._tensors import Values

LEFT_EARLY = ("a loop over tickets was left in the middle of a micro-batch, so this rank's "
              "gradient is unknown; end this worker, and the others go on without it")


@dataclass(frozen=True)
class Ticket:
    """One micro-batch to compute."""

    step: int
    owner: int
    """The rank whose micro-batch it would be under any other policy."""
    index: int
    """Among the owner's micro-batches of the step."""
    starts_afresh: bool
    """The gradient has just been cleared: the step has begun, or this rank was revoked."""


class TicketDrawer:
    def __init__(self, connection: Connection) -> None:
        self.step = 0
        self._connection = connection
        self._save: Callable[[], bytes] = bytes
        self._load: Optional[Callable[[bytes], object]] = None
        self._starts_from_rank_0 = False
        self._is_in_step = False

    def set_state(self, save: Callable[[], bytes], load: Callable[[bytes], object],
                  starts_from_rank_0: bool) -> None:
        self._save, self._load, self._starts_from_rank_0 = save, load, starts_from_rank_0

    def tickets(self, gradient: Values) -> Iterator[Ticket]:
        # The next draw would tell the root that the ticket is finished.
        if self._is_in_step:
            raise Error(LEFT_EARLY)
        while (turn := self._draw(gradient)).task != _native.APPLY:
            self.step = turn.step
            if turn.task == _native.COMPUTE:
                yield Ticket(turn.step, turn.owner, turn.index, turn.starts_afresh)
            elif turn.task == _native.SAVE_STATE:
                state = self._save()
                check(self._connection.ask(library().triode_worker_give_state, state, len(state)))
            elif self._load:
                self._load(ctypes.string_at(turn.state, turn.state_size))
            else:
                raise WorkerError("this rank has restarted or fallen too far behind, so it needs "
                                  "the others' training state; call set_state() on every rank",
                                  "too_much_lag")
        self.step, self._is_in_step = turn.step + 1, False

    def _draw(self, gradient: Values) -> _native.Turn:
        turn = _native.Turn()
        was_in_step, self._is_in_step = self._is_in_step, True
        self._connection.gradient = gradient
        try:
            _native.wait(lambda ms: self._connection.ask(
                library().triode_worker_draw, gradient.address, gradient.count,
                _native.TYPES.index(gradient.type), self._starts_from_rank_0, ms, turn))
        except (ValueError, WorkerError):  # no ticket was handed out
            self._is_in_step = was_in_step
            raise
        return turn
