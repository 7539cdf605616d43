"""Finds the library and the command that this package came with."""

import os
from pathlib import Path

from ._errors import Error


def home_file(name: str) -> Path:
    """Finds a file beside the folder `python`, where both a build and an installation put it."""
    if "TRIODE_HOME" in os.environ:
        homes = [Path(os.environ["TRIODE_HOME"])]
    else:
        # In a build that folder is a link into the checkout; a user may also link to the package.
        homes = [Path(os.path.abspath(__file__)).parents[2], Path(__file__).resolve().parents[2]]
    for home in homes:
        if (home / name).is_file():
            return (home / name).absolute()
    raise Error(f"there is no {name} in {homes[0]}; import this package from the folder `python` "
                "of a build or an installation, or name that folder's parent in TRIODE_HOME")
