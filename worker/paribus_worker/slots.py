"""Shared memory in which each child says what it holds, for the main process to read."""

import ctypes
import os
import time
from multiprocessing.sharedctypes import RawArray
from typing import Any

from celery.utils.log import current_process_index

from paribus.store.work.jobs import Assignment
from paribus.store.work.queues import Queue

# A child that replaces a dead one leaves the dead one's slot for the main process to find.
_SLOTS_PER_CHILD = 4
# This is fixed, because Celery can change the number of processes later.
_MOST_CHILDREN = 512


class Slot(ctypes.Structure):
    _fields_ = (
        ("pid", ctypes.c_int),  # It is 0 while the slot is free.
        ("id", ctypes.c_char * 64),
        ("attempt", ctypes.c_int),
        ("is_owner", ctypes.c_bool),
        ("is_quick", ctypes.c_bool),
        ("beat", ctypes.c_double),
    )

    @property
    def assignment(self) -> Assignment:
        return Assignment(self.id.decode(), self.attempt, self.is_owner, self.pid)

    @property
    def queue(self) -> Queue:
        return "quick" if self.is_quick else "long"


class Slots:
    def __init__(self) -> None:
        self._slots: Any = RawArray(Slot, _MOST_CHILDREN * _SLOTS_PER_CHILD)

    def occupy(self, assignment: Assignment, queue: Queue) -> Slot:
        first = current_process_index(base=0) * _SLOTS_PER_CHILD % len(self._slots)
        own: list[Slot] = self._slots[first : first + _SLOTS_PER_CHILD]
        slot = next((slot for slot in own if not slot.pid), own[0])
        slot.id, slot.attempt = assignment.id.encode(), assignment.attempt
        slot.is_owner = assignment.is_owner
        slot.is_quick, slot.beat = queue == "quick", time.monotonic()
        slot.pid = os.getpid()  # This comes last, so that a slot in use is whole.
        return slot

    def in_use(self) -> list[Slot]:
        return [slot for slot in self._slots if slot.pid]
