"""The child's script.

Its arguments are the portable package's folder, a limit on memory, and any folder of packages.
"""

from __future__ import annotations

import ctypes
import os
import resource
import signal
import site
import sys
import warnings
from importlib import import_module
from pathlib import Path
from types import ModuleType

_PR_SET_PDEATHSIG = 1
_PORTABLE = "interpret_core.models.portable"


def main(portable_folder: str, memory_bytes: str, packages: str | None = None) -> None:
    # Whatever the model prints or reads must stay out of the messages.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory_bytes), int(memory_bytes)))
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if packages:
        site.addsitedir(packages)
    warnings.simplefilter("ignore")
    # This folder stays off the path, where its modules would hide those of a model's own code.
    package = sys.modules["paribus_child"] = ModuleType("paribus_child")
    package.__path__ = [str(Path(__file__).parent)]
    # The library's other modules need packages that this Python may lack, so it gets only these.
    portable = sys.modules[_PORTABLE] = ModuleType(_PORTABLE)
    portable.__path__ = [portable_folder]
    server = import_module("paribus_child.server").Server(requests, replies)
    os.dup2(nowhere, 2)  # until now, it could tell why this Python does not start
    # A pickle's `__main__` is the script that trained it, and must not find the names of this one.
    sys.modules["paribus_child.start"] = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    server.serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
