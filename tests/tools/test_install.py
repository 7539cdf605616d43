"""Uses Triode from outside the checkout: as `cmake --install` leaves it, and from the .deb."""

import os
import re
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from command import BUILD, PATIENCE, ROOT, report_of, run
from traffic import ping

pytestmark = pytest.mark.unsanitized

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(Mine C CXX)
find_package(Triode 0.1 REQUIRED)
triode_program(guard rate_guard.cpp)
add_executable(in_cpp average.cpp)
add_executable(in_c average.c)
target_link_libraries(in_cpp PRIVATE Triode::triode)
target_link_libraries(in_c PRIVATE Triode::triode)
"""


def output_of(*words, **options):
    done = run(*words, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs dpkg-dev")
    folder = tmp_path_factory.mktemp("deb")
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return next(folder.glob("triode_*.deb"))


@pytest.fixture(scope="module", params=["cmake", "deb"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    prefix = folder / "usr"
    if request.param == "deb":
        output_of("dpkg-deb", "--extract", request.getfixturevalue("deb"), folder)
    else:
        output_of(sys.executable, "-m", "venv", "--without-pip", folder / "first")
        output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
        (folder / "first").rename(prefix)
    variables = {name: value for name, value in os.environ.items() if name != "TRIODE_HOME"}
    return SimpleNamespace(
        prefix=prefix, triode=prefix / "bin" / "triode", examples=prefix / "share/triode/examples",
        run=lambda *words: output_of(*words, cwd=folder, env=variables))


def test_the_deb_depends_on_the_package_of_each_library_that_it_needs(deb):
    depends = output_of("dpkg-deb", "--field", deb, "Depends")
    binaries = [BUILD / name for name in ["triode", "libtriode.so", "libtriode_solver.so"]]
    needed = set(re.findall(r"NEEDED +(?!libtriode)(\S+)", output_of("objdump", "-p", *binaries)))
    files = output_of("dpkg-query", "--listfiles", *re.findall(r"(?:^|, )([^ ,\n]+)", depends))
    assert needed <= {os.path.basename(path) for path in files.splitlines()}
    assert "iproute2" in depends and "libpcap" in depends and "-dev" not in depends


def test_the_workers_deb_is_enough_and_needs_nothing_of_the_switch(deb, star, tmp_path):
    [package] = deb.parent.glob("triode-worker_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert "libc6" in depends and not re.search("pcap|fiber|libnl|coin", depends)
    output_of("dpkg-deb", "--extract", package, tmp_path)
    prefix = tmp_path / "usr"
    library = next(path for path in prefix.rglob("libtriode_worker.so") if not path.is_symlink())
    assert not re.search("pcap|fiber|context|libnl|libtriode", output_of("ldd", library))
    output_of("cc", ROOT / "examples" / "average.c", f"-I{prefix}/include", f"-L{library.parent}",
              "-ltriode_worker", f"-Wl,-rpath,{library.parent}", "-o", tmp_path / "in_c")
    hosts = star.add_hosts(2)
    star.switch(workers=2)
    in_c = hosts[0].start(tmp_path / "in_c", "10.0.0.254", 0)
    script = "import array; triode.Worker('10.0.0.254', rank=1).all_reduce(array.array('f', [2]))"
    hosts[1].run("env", "-u", "TRIODE_HOME", *python_of(SimpleNamespace(prefix=prefix), script))
    assert in_c.finish() == "the mean rank is 1\n"


def test_systemd_accepts_the_unit_and_its_command_says_when_it_is_ready(installed, star, tmp_path):
    unit = (installed.prefix / "lib/systemd/system/triode@.service").read_text()
    unit = unit.replace("=triode run", f"={installed.triode} run")
    unit = unit.replace("/etc/triode", str(tmp_path))
    (tmp_path / "triode@.service").write_text(unit)
    done = run("systemd-analyze", "verify", "--man=no", tmp_path / "triode@lab.service")
    assert (done.returncode, done.stderr) == (0, "")

    (tmp_path / "triode" / "lab").mkdir(parents=True)
    (tmp_path / "lab.toml").write_text(
        'port = [{ number = 1, interface = "p1" }, { number = 2, interface = "p2" }]')
    command = re.search("ExecStart=(.*)", unit)[1].replace("%i", "lab").replace("%t", str(tmp_path))
    one, _ = star.add_hosts(2)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(PATIENCE)
        star.centre.start("env", f"NOTIFY_SOCKET={tmp_path / 'notify'}", "setpriv",
                          "--bounding-set=-all,+net_raw,+net_admin", *command.split())
        assert manager.recv(100).startswith(b"READY=1")
    ping(one, "10.0.0.2")


def test_the_command_works_and_leans_on_no_checkout(installed):
    assert re.fullmatch(r"triode \d+\.\d+\.\d+\n", installed.run(installed.triode, "--version"))
    assert str(BUILD) not in installed.run("ldd", installed.triode)
    for path in installed.prefix.rglob("*"):
        assert path.exists() and ROOT not in path.resolve().parents, path
    assert installed.run(installed.triode, "demo").count("verified") == 4
    scenario = installed.examples / "scenarios" / "three-racks.toml"
    assert "figure.png" in installed.run(installed.triode, "sweep", scenario, "-o", "out",
                                         "--vary=plan=dina,atp", "--plot=figure.png")


def test_a_program_and_a_worker_build_against_it(installed, star, tmp_path):
    shutil.copytree(installed.examples, tmp_path, dirs_exist_ok=True)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    out = tmp_path / "out"
    installed.run("cmake", "-GNinja", "-S", tmp_path, "-B", out,
                  f"-DCMAKE_PREFIX_PATH={installed.prefix}")
    installed.run("cmake", "--build", out)
    installed.run(installed.triode, "build", tmp_path / "census.cpp", "-o", out / "census.so")
    for program in ["guard.so", "census.so"]:
        assert report_of(run(installed.triode, "replay", "--json", "--linger=1ms", "--program",
                             out / program))["frames_in"] == 0

    hosts = star.add_hosts(2)
    star.centre.start(installed.triode, "run", "-i1@p1", "-i2@p2", "--set=job.workers=2",
                      "--set=job.policy=wait", "--set=switch.address=10.0.0.254").await_log("ready")
    in_c = hosts[0].start(out / "in_c", "10.0.0.254", 0)
    script = ("import array; values = array.array('f', [2]); "
              "triode.Worker('10.0.0.254', rank=1).all_reduce(values); print(values[0])")
    assert hosts[1].run("env", "-u", "TRIODE_HOME", *python_of(installed, script)) == "2.0\n"
    assert in_c.finish() == "the mean rank is 1\n"


def python_of(installed, script):
    """A Python that has only what the installed .pth file gives it."""
    site = next(installed.prefix.rglob("triode.pth")).parent
    return [sys.executable, "-I", "-c",
            f"import site; site.addsitedir({str(site)!r}); import triode; {script}"]


def test_python_finds_the_command_and_so_does_the_class_for_mininet(installed):
    scenario = installed.examples / "scenarios" / "three-racks.toml"
    script = (f"print(triode.sim({str(scenario)!r})['plan']); import triode_switch; "
              "print(triode_switch.find_triode())")
    assert installed.run(*python_of(installed, script)).split() == ["dina", str(installed.triode)]
    assert (installed.prefix / "share" / "triode" / "wireshark" / "trioml.lua").is_file()


def test_the_man_page_has_every_flag_of_a_command(installed):
    page = (installed.prefix / "share" / "man" / "man1" / "triode.1").read_text()
    section = page.replace("\\-", "-").split(".SS triode lab run\n")[1].split(".SS")[0]
    flags = set(re.findall(r"--\w+", installed.run(installed.triode, "lab", "run", "--help")))
    assert flags - {"--help", "--json"} == set(re.findall(r"--\w+", section)) > {"--capture"}


@pytest.mark.parametrize("line, offers", [
    ("sw", "sweep"), ("lab u", "up"), ("lab run x.toml --ca", "--capture"),
    ("ctl -s x.sock he", "health"), ("plan t", "tree topology three.toml"),
    ("lab exec h1 -- ping --", "")])
def test_bash_completes_commands_and_flags(tmp_path, line, offers):
    (tmp_path / "three.toml").touch()
    script = ('. "$0"; COMP_WORDS=(triode "$@"); COMP_CWORD=$#; _triode; echo "${COMPREPLY[*]}"')
    assert subprocess.check_output(["bash", "-c", script, BUILD / "triode.bash", *line.split()],
                                   cwd=tmp_path, text=True).strip() == offers
