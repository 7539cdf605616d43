"""What the package raises."""


class Error(RuntimeError):
    """Triode failed. The message gives the cause and the cure."""


class InputError(Error, ValueError):
    """A scenario, a setting or a request to a switch was refused."""


class WorkerError(Error):
    """A worker failed, and so will its later calls. `cause` is a name such as "no_switch"."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class ScenarioWarning(UserWarning):
    """Something that the command would print as a warning."""
