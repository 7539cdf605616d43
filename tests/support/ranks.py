"""A Python script as three ranks of a job, each on a host of its own."""
import sys

from command import BUILD
from testbed import SWITCH

VARIABLES = [f"PYTHONPATH={BUILD / 'python'}", "GLOO_SOCKET_IFNAME=eth0", "OMP_NUM_THREADS=1"]


def add_hosts(star):
    hosts = star.add_hosts(3)
    for host in hosts:
        host.run("ip", "link", "set", "lo", "up")
    return hosts


def start_rank(star, rank, *words):
    return star.hosts[rank].start("env", *VARIABLES, f"TRIODE_ROOT={SWITCH}", f"RANK={rank}",
                                  "WORLD_SIZE=3", "MASTER_ADDR=10.0.0.1", "MASTER_PORT=29500",
                                  sys.executable, *words)


def start_ranks(star, *words, policy="wait", **job):
    add_hosts(star)
    star.switch(workers=3, policy=policy, **job)
    return [start_rank(star, rank, *words) for rank in range(3)]


def tell(*ranks):
    for rank in ranks:
        rank.stdin.write(b"\n")
        rank.stdin.flush()
