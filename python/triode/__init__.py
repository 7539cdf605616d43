"""Triode from Python: all-reduce through a switch, control one, and simulate scenarios.

The names here and in `triode.torch` are public; docs/training/python.md shows their use. Modules
whose names begin with an underscore are internal.
"""

from ._connection import PendingReduction
from ._errors import Error, InputError, ScenarioWarning, WorkerError
from ._experiments import sim, sweep
from ._reduction import Block, Reduction
from ._switch import Packet, Switch
from ._tickets import Ticket
from ._worker import Job, Worker

__all__ = ["Block", "Error", "InputError", "Job", "Packet", "PendingReduction", "Reduction",
           "ScenarioWarning", "Switch", "Ticket", "Worker", "WorkerError", "sim", "sweep"]
