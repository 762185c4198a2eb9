"""A filter on the child's system calls, which refuses memory that its limit would not count."""

import errno
import platform
import struct

# Each machine's number in Linux's audit header, and its numbers for memfd_create, memfd_secret,
# shmget and msgget. Memory from these is in no process's resident size until it is mapped.
_CALLS = {
    "x86_64": (0xC000003E, (319, 447, 29, 68)),
    "aarch64": (0xC00000B7, (279, 447, 194, 186)),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS
# From here on, the numbers are x32's, which has the same calls once more.
_X32 = 0x40000000


def memory_filter() -> bytes | None:
    """Return the program in classic BPF, or None on a machine whose numbers are not listed."""
    if (known := _CALLS.get(platform.machine())) is None:
        return None
    machine, calls = known
    tests = [(_IF_AT_LEAST, _X32), *((_IF_EQUAL, number) for number in calls)]
    # An instruction has its code, how many to skip if true and if false, and its operand.
    program = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 0, len(tests) + 2, machine),
        (_LOAD, 0, 0, 0),
        *((code, len(tests) - place, 0, number) for place, (code, number) in enumerate(tests)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _REFUSE),
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
