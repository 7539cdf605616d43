"""Blocks of pcapng, written from its specification. An option is (code, bytes)."""
import struct


def padded(data):
    return data + bytes(-len(data) % 4)


class Blocks:
    def __init__(self, order="<"):
        self.order = order

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def block(self, kind, body, *options):
        body = padded(body) + b"".join(
            self.pack("HH", code, len(value)) + padded(value) for code, value in options)
        return self.pack("II", kind, len(body) + 12) + body + self.pack("I", len(body) + 12)

    def section(self, *options):
        return self.block(0x0A0D0D0A, self.pack("IHHq", 0x1A2B3C4D, 1, 0, -1), *options)

    def interface(self, link, snap_length=0, *options):
        return self.block(1, self.pack("HHI", link, 0, snap_length), *options)

    def packet(self, interface, ticks, data, *options, original_size=None):
        sizes = [len(data), original_size or len(data)]
        return self.block(6, self.pack("5I", interface, *divmod(ticks, 2**32), *sizes) + data,
                          *options)

    def obsolete_packet(self, interface, ticks, data, *options):
        sizes = [len(data)] * 2
        return self.block(2, self.pack("HH4I", interface, 0, *divmod(ticks, 2**32), *sizes) + data,
                          *options)

    def simple_packet(self, data, original_size):
        return self.block(3, self.pack("I", original_size) + data)
