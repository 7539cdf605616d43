"""The rules that the source tree keeps."""
import re

import pytest
from command import BUILD, ROOT, run


def check_includes(folder, include):
    (folder / "one.cpp").write_text(f"#include <vector>\n#include {include}\n")
    return run("cmake", f"-DFOLDER={folder}", "-DALLOWED=emu_core;node/config",
               "-P", ROOT / "cmake" / "CheckIncludes.cmake")


@pytest.mark.parametrize("header", ["emu_core/id.hpp", "node/config/port_spec.hpp"])
def test_a_folder_may_include_those_below_it(tmp_path, header):
    assert check_includes(tmp_path, f'"triode/{header}"').returncode == 0


@pytest.mark.parametrize("include", ['"triode/node/live/live.hpp"', "<triode/node/live/live.hpp>",
                                     '"triode/emu_core/net/frame.hpp"', '"../live/live.hpp"'])
def test_any_other_include_fails_the_build(tmp_path, include):
    done = check_includes(tmp_path, include)
    assert done.returncode != 0 and include[1:-1] in done.stderr


def source_headers():
    return [path for path in [*ROOT.glob("*/**/*.hpp"), *ROOT.glob("*/**/*.h")]
            if not path.relative_to(ROOT).parts[0].startswith(("build", "tests"))]


def test_each_header_begins_by_saying_what_it_is():
    assert [path for path in source_headers() if not path.read_text().startswith("/")] == []


def test_the_worker_library_holds_nothing_of_the_switch():
    symbols = run("nm", "--demangle", BUILD / "libtriode_worker.so").stdout
    assert "triode::WorkerCore::" in symbols and "triode::Switch::" not in symbols


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub("```.*?```", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors_in(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_page_that_a_header_names_exists():
    named = {page for path in source_headers()
             for page in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named and [page for page in named if not (ROOT / page).exists()] == []
