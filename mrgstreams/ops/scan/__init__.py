"""Draws inside the `Scan` op, which `pytensor.scan` and `pytensor.loop` build."""
