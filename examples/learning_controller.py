#!/usr/bin/python3
"""Learns where the stations are, for a switch that runs table_switch.cpp."""

import argparse

import triode

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("socket", help="the path that `triode run --control` was given")
switch = triode.Switch(parser.parse_args().socket)
ports: dict[str, int] = {}

for packet in switch.packets():
    destination, source = packet.frame[:6].hex(":"), packet.frame[6:12].hex(":")
    is_unicast = packet.frame[6] % 2 == 0
    if is_unicast and ports.get(source) != packet.port:
        print(f"{source} is on port {packet.port}", flush=True)
        ports[source] = packet.port
        switch.write("stations", source, packet.port)
    if destination not in ports:
        switch.flood(packet.frame, but=packet.port)
    elif ports[destination] != packet.port:
        switch.send(ports[destination], packet.frame)
