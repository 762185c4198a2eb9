import os

# Test processes run side by side, and numerical libraries spin when their threads share a core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def pytest_make_parametrize_id(val, argname):
    """A file's bytes may hold the time, and test processes must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
