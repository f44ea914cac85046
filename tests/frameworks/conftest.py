"""These tests need PyTorch and its four spiking frameworks: `make test-frameworks` runs them."""

from functools import cache
from importlib.util import find_spec

import pytest

if not all(map(find_spec, ("torch", "norse", "sinabs", "snntorch", "spikingjelly"))):
    collect_ignore_glob = ["*"]


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """Each process has a core, and training gives the same weights on any number of them."""
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def trained():
    """A model's `Case` by its name, trained once for all tests."""
    from styles import STYLES
    from zoo import REFUSED, ZOO

    return cache(lambda name: (ZOO | STYLES | REFUSED)[name]())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that take the same model's `name` run in one process, and so does the zoo."""
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if "trained" in item.fixturenames and "name" in given:
            from zoo import ZOO

            group = "zoo" if given["name"] in ZOO else given["name"]
            item.add_marker(pytest.mark.xdist_group(group))
