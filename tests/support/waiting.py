"""Waits for what another process does. The limit only ends a test that has failed; it measures nothing."""

import time


def eventually(look, seconds=30):
    """The first true result of `look()`."""
    deadline = time.monotonic() + seconds
    while not (result := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
