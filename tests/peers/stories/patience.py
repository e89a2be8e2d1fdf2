"""What the stories would take from pytest and conftest.py, which the clients' Python lacks."""

import time


def until(condition):
    """The test that runs the story gives up on it in the end."""
    while not condition():
        time.sleep(0.05)


def raises(kind, action):
    try:
        action()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__} was raised")
