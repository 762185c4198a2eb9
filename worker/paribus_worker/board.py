"""Shared memory in which each child says what it holds, for the main process to read."""

import ctypes
import os
import time
from multiprocessing.sharedctypes import RawArray
from typing import Any

from celery.utils.log import current_process_index

from paribus.store.ledger import Hold
from paribus.store.queues import Queue

# A child that replaces a dead one leaves the dead one's note for the main process to find.
_NOTES_PER_CHILD = 4


class Note(ctypes.Structure):
    _fields_ = (
        ("pid", ctypes.c_int),  # 0 while the note is free
        ("id", ctypes.c_char * 64),
        ("attempt", ctypes.c_int),
        ("is_owner", ctypes.c_bool),
        ("is_quick", ctypes.c_bool),
        ("beat", ctypes.c_double),
    )

    @property
    def hold(self) -> Hold:
        return Hold(self.id.decode(), self.attempt, self.is_owner)

    @property
    def queue(self) -> Queue:
        return "quick" if self.is_quick else "long"


class Board:
    def __init__(self, processes: int) -> None:
        self._notes: Any = RawArray(Note, processes * _NOTES_PER_CHILD)

    def post(self, hold: Hold, queue: Queue) -> Note:
        first = current_process_index(base=0) * _NOTES_PER_CHILD % len(self._notes)
        own: list[Note] = self._notes[first : first + _NOTES_PER_CHILD]
        note = next((note for note in own if not note.pid), own[0])
        note.id, note.attempt, note.is_owner = hold.id.encode(), hold.attempt, hold.is_owner
        note.is_quick, note.beat = queue == "quick", time.monotonic()
        note.pid = os.getpid()  # last, so that a note in use is whole
        return note

    def in_use(self) -> list[Note]:
        return [note for note in self._notes if note.pid]
