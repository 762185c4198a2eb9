import os

# Test processes run side by side, and numerical libraries spin when their threads share a core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
