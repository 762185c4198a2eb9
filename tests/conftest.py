import gc
import os

import pytest

# Test processes run side by side, and numerical libraries spin when their threads share a core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Tests call no other machine.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

pytest_plugins = ["tests.helpers.browser", "tests.helpers.stacks"]

# By the fixture that starts a stack. Its tests go to one process, so that it starts once.
_GROUPS = {
    "served": "served",
    "api": "api",
    "keyed": "keyed",
    "service": "service",
    "shared": "neighbours",
    "lenders": "lenders",
    "world": "registries",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture, group in _GROUPS.items():
            if fixture in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """A garbage collection over all imported modules would stall the servers in this process."""
    gc.freeze()


def _seed():
    """An estimator without a `random_state` draws from NumPy's global generator."""
    import numpy as np  # It must come after the variables above.

    np.random.seed(0)  # noqa: NPY002


# Estimators are fitted as a module is imported, in fixtures and in tests.
def pytest_collectstart():
    _seed()


def pytest_runtest_setup():
    _seed()


def pytest_runtest_call():
    _seed()


def pytest_make_parametrize_id(val, argname):
    """A file's bytes may hold the time, and test processes must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
