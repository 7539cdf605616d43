"""The Wireshark dissector, in tshark."""
import struct

import pytest
from scapy.layers.inet import UDP

from captures import dissected, write_pcap
from command import run
from trio_ml import full, plain, to_switch


@pytest.fixture
def dissect(tmp_path):
    def of(payloads, *names, port=12000, snap=262144):
        headers = to_switch(0)
        headers[UDP].sport = headers[UDP].dport = port
        write_pcap(tmp_path / "whole", enumerate(headers / payload for payload in payloads))
        run("editcap", "-s", snap, tmp_path / "whole", tmp_path / "in")
        rows = dissected(tmp_path / "in", *names, "_ws.lua.error")
        assert not any(row.pop() for row in rows)
        return rows

    return of


def test_a_plain_datagram(dissect):
    assert dissect([plain(3, 255, 70_000, 9, [1, -2], count=2, flags=0x1C)], "format", "job_id",
                   "block_id", "age_op", "final", "degraded", "src_id", "src_cnt", "gen_id",
                   "grad_cnt", "int", "_ws.col.Info") == [
        ["plain", "3", "70000", "1", "1", "1", "255", "2", "9", "2", "1,-2",
         "result, job 3, generation 9, block 70000, sum of 2, degraded"]]


@pytest.mark.parametrize("port", [12000, 40000])
def test_a_full_datagram_on_any_port(dissect, port):
    payload = full(1, 255, 4, 70_000, [1.5, -2.0], [0, 9, 254], kind=129, epoch=0xABC, seq=2**40,
                   resent=True, length=2**33)
    assert dissect([payload], "format", "kind", "resent", "epoch", "seq", "length", "generation",
                   "rank", "float", port=port) == [
        ["full", "129", "1", "0x00000abc", str(2**40), str(2**33), "70000", "0,9,254", "1.5,-2"]]


def words(layout, *values):
    data = struct.pack(layout, *values)
    return list(struct.unpack(f"!{len(data) // 4}i", data))


def test_control_messages_and_the_type_that_an_offer_names(dissect):
    offer = words("!4BIIdQQ20x", 1, 3, 1, 255, 350, 374, 65536.0, 0, 10**7)
    assert dissect([full(1, 0, values=[350], kind=4),
                    full(1, 255, values=offer, ranks=[], kind=132),
                    full(1, 0, values=[-5]),
                    full(1, 255, values=words("!B3xQQ", 7, 10, 20), kind=133)],
                   "join.largest_block", "offer.workers", "offer.timeout", "int",
                   "refusal.got") == [
        ["350", "", "", "", ""], ["", "3", "10000000", "", ""], ["", "", "", "-5", ""],
        ["", "", "", "", "20"]]


def test_merged_snapped_and_malformed_datagrams(dissect):
    merged = b"".join(full(1, 0, block, values=[1.0] * 20) for block in range(3))
    assert dissect([merged, plain(1, 0, values=[1, 2])[:-1], b"short"], "block_id",
                   "bad_length") == [
        ["0,1,2", ""], ["0", "1"], ["", ""]]
    for snap in [54, 96, 150, 200]:
        assert dissect([merged], "format", "block_id", "bad_length",
                       snap=snap) == [["full", "0", ""]]
