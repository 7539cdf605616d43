"""Four ranks sum PyTorch tensors: through Triode, or with Gloo over a Linux bridge."""

import contextlib
import json
import sys
from collections.abc import Sequence
from functools import partial

import switches
from contest import TRIODE, Comparison, Contest, Figures
from star import BUILD, HERE, ROOT, Host, Program, run, star

RANKS = 4
GLOO = "Gloo"
BATCH_GLOO = "Gloo, `chrt -b 0`"
BARE = "a bare aggregator"


def figure(megabytes: object, mtu: int) -> str:
    return f"all-reduce of {megabytes} MB, MTU {mtu}, ms"


def run_ranks(hosts: Sequence[Host], mtu: int, method: str, *wrapper: str) -> Figures:
    """The slowest rank's time counts."""
    with contextlib.ExitStack() as stack:
        ranks = [stack.enter_context(Program(*host.inside(
            "env", f"RANK={rank}", f"WORLD_SIZE={RANKS}", f"MASTER_ADDR={hosts[0].address}",
            "MASTER_PORT=29500", "GLOO_SOCKET_IFNAME=eth0", "OMP_NUM_THREADS=1",
            f"TRIODE_ROOT={ROOT}", *wrapper, sys.executable, HERE / "summing_rank.py", method)))
            for rank, host in enumerate(hosts)]
        times = [json.loads(rank.finish()) for rank in ranks]
    return {figure(size, mtu): max(each[size] for each in times) for size in times[0]}


def through_triode(mtu: int) -> Figures:
    # Timer threads sweep, but give up on no rank that only waits for a core: all sums are whole.
    with star(RANKS, mtu) as hosts, switches.triode(hosts, workers=RANKS):
        return run_ranks(hosts, mtu, "triode")


def through_gloo(mtu: int, *wrapper: str) -> Figures:
    with star(RANKS, mtu) as hosts, switches.linux_bridge(hosts):
        return run_ranks(hosts, mtu, "gloo", *wrapper)


def through_bare_aggregator(mtu: int) -> Figures:
    bare = BUILD / "bare_all_reduce"
    with star(RANKS, mtu) as hosts, contextlib.ExitStack() as stack:
        switch = stack.enter_context(Program(bare, "switch", mtu, *(host.port for host in hosts)))
        switch.await_log("ready")
        for host in hosts:  # it answers no ARP
            run(*host.inside("ip", "neighbour", "add", ROOT, "dev", "eth0",
                             "lladdr", "02:00:00:00:00:fe"))
        ranks = [stack.enter_context(Program(*host.inside(bare, "worker", mtu, rank, RANKS, ROOT)))
                 for rank, host in enumerate(hosts)]
        times = [float(rank.finish()) for rank in ranks]
    return {figure(100, mtu): max(times)}


def contests() -> list[Contest]:
    return [Contest({TRIODE: partial(through_triode, mtu), GLOO: partial(through_gloo, mtu),
                     BATCH_GLOO: partial(through_gloo, mtu, "chrt", "-b", "0"),
                     BARE: partial(through_bare_aggregator, mtu)},
                    [Comparison(figure(100, mtu), GLOO, at_most=0.9),
                     Comparison(figure(100, mtu), BATCH_GLOO),
                     Comparison(figure(100, mtu), BARE),
                     Comparison(figure(1, mtu), GLOO, at_most=0.5),
                     Comparison(figure(1, mtu), BATCH_GLOO)])
            for mtu in (1500, 9000)]
