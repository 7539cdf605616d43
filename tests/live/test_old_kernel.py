"""The main job, and the main offload cases, on the kernel that Debian itself ships."""
import re
import sys

import pytest

from command import TRIODE, require_programs
from guest import KERNEL, run_in_guest

CASES = ["merged_udp_arrives", "inside_a_tunnel and (geneve or gretap)", "routing_header and auto",
         "crc and auto", "any_two_tags and auto", "plain_bridge", "a_nic_gets"]


def test_the_demo_the_lab_and_the_offloads_work_on_debians_kernel(tmp_path):
    require_programs("qemu-system-x86_64")
    if not KERNEL.is_dir():
        pytest.skip("needs Debian's kernel, which tools/check fetches")
    (tmp_path / "lab.toml").write_text('iterations = 2\n[[job]]\nworkers = 2\nsize = "100kB"\n')
    said = run_in_guest(
        tmp_path, [TRIODE, "demo"], [TRIODE, "lab", "run", "--json", tmp_path / "lab.toml"],
        [sys.executable, "-m", "pytest", "--color=no", "--assert=plain",
         "tests/live/test_offloads.py", "tests/live/guest_nics.py",
         "-k", " or ".join(f"({case})" for case in CASES)])
    assert len(re.findall(r"^(wait|timer|adaptive) .* verified ", said, re.MULTILINE)) == 3
    assert "virtual time" not in said and '"verified": true' in said and "merged_frame" not in said
    assert "9 passed" in said and "skipped" not in said.split("test session starts")[1]
