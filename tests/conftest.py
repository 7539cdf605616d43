import os

import pytest

from command import BUILD, ROOT, run
from testbed import Star

os.environ["TRIODE_HOME"] = str(BUILD)  # for the package, which pytest imports from the checkout


@pytest.fixture(scope="session")
def namespaces():
    if run(*Star.UNSHARE, "true").returncode != 0:
        pytest.skip("needs root, or unprivileged user namespaces")


@pytest.fixture
def star(namespaces):
    testbed = Star()
    yield testbed
    testbed.close()


@pytest.fixture
def public_captures():
    folder = ROOT.parent / "shared" / "data" / "captures"
    if not folder.is_dir():
        pytest.skip("needs the public captures beside the checkout")
    return folder


@pytest.fixture
def public_traces():
    folder = ROOT.parent / "shared" / "data" / "traces"
    if not folder.is_dir():
        pytest.skip("needs the public traces beside the checkout")
    return folder
