"""A process's peak resident memory."""

import resource
import sys
from pathlib import Path


def peak_bytes(pid="self"):
    """Another process's can be read only on Linux."""
    # Linux's getrusage would carry a parent's peak over into its child.
    if sys.platform == "linux" or pid != "self":
        status = Path(f"/proc/{pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
