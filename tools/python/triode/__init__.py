"""Triode's Python side. Its modules are internal: use them through `triode plot`."""
