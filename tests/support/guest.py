"""Debian's own kernel under QEMU. It sees this machine's files, read-only, and no network."""
import shlex
import subprocess

from command import BUILD, ROOT

KERNEL = BUILD / "tests" / "kernel"
# Its two NICs are cabled to each other.
NICS = [word for number in "12" for word in [
    "-netdev", f"hubport,id=n{number},hubid=0",
    "-device", f"e1000,netdev=n{number},romfile=,mac=02:00:00:00:01:0{number}"]]
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
{insert_modules}
mount -t 9p -o ro,cache=loose,msize=512000 host /host
mount -t proc none /proc
ln -s /host{modules} /lib/modules
echo /bin/modprobe >/proc/sys/kernel/modprobe
modprobe -a tun e1000
for pair in proc:proc sysfs:sys devtmpfs:dev tmpfs:run; do
  mount -t ${{pair%:*}} none /host/${{pair#*:}}
done
mkdir /host/dev/pts && mount -t devpts none /host/dev/pts
ln -s /proc/self/fd /host/dev/fd
chroot /host /bin/sh -c {script}
echo "the guest's script ended with $?"
poweroff -f
"""


def modules_for(*names):
    """Each after those that it needs."""
    [listing] = KERNEL.glob("lib/modules/*/modules.dep")
    needs = {line.split(":")[0]: line.split(":")[1].split()
             for line in listing.read_text().splitlines()}

    def closure(module):
        return [each for other in needs[module] for each in closure(other)] + [module]

    wanted = [module for module in needs if module.rsplit("/")[-1].removesuffix(".ko") in names]
    return [listing.parent / each for each in dict.fromkeys(sum(map(closure, wanted), []))]


def run_in_guest(folder, *commands):
    """Returns what the guest printed, if every command succeeded."""
    files = folder / "files"
    for name in ["bin", "lib", "host", "proc"]:
        (files / name).mkdir(parents=True)
    modules = modules_for("virtio_pci", "9pnet_virtio", "9p")
    for source in [KERNEL / "bin" / "busybox", *modules]:
        (files / "bin" / source.name).write_bytes(source.read_bytes())
    script = " && ".join([
        f"cd {shlex.quote(str(ROOT))}",
        f"export TRIODE_BUILD={shlex.quote(str(BUILD))} PATH=/usr/sbin:/usr/bin TMPDIR=/run "
        "XDG_RUNTIME_DIR=/run PYTHONDONTWRITEBYTECODE=1",
        *[shlex.join(map(str, words)) for words in commands]])
    (files / "init").write_text(INIT.format(
        insert_modules="\n".join(f"insmod /bin/{module.name}" for module in modules),
        modules=shlex.quote(str(KERNEL / "lib" / "modules")), script=shlex.quote(script)))
    for program in ["init", "bin/busybox"]:
        (files / program).chmod(0o755)
    names = "\n".join(str(path.relative_to(files)) for path in sorted(files.rglob("*")))
    with open(folder / "initrd", "wb") as archive:
        subprocess.run([KERNEL / "bin" / "busybox", "cpio", "-o", "-Hnewc"], input=names.encode(),
                       stdout=archive, stderr=subprocess.DEVNULL, cwd=files, check=True)

    [image] = KERNEL.glob("boot/vmlinuz-*")
    done = subprocess.run(
        ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64", "-smp", "2", "-m", "3G",
         "-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio", *NICS,
         "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
         "-kernel", image, "-initrd", folder / "initrd",
         "-append", "console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0"],
        stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=1200)
    assert "the guest's script ended with 0" in done.stdout, done.stdout + done.stderr
    return done.stdout
