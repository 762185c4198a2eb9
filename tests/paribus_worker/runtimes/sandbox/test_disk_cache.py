import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from paribus_worker.runtimes.sandbox.disk_cache import DiskCache


def fill(folder):
    (folder / "file").write_bytes(bytes(1000))


def kept(cache, keys):
    with ExitStack() as held:
        return "".join(key for key in keys if cache.find(key, held))


def test_what_was_used_longest_ago_goes_first_unless_it_is_in_use(tmp_path):
    cache = DiskCache(tmp_path, 3000)
    with ExitStack() as in_use:
        os.utime(cache.add("a", fill, in_use), (1, 1))
        for age, key in enumerate("bc", 2):
            with ExitStack() as held:
                os.utime(cache.add(key, fill, held), (age, age))
        assert kept(cache, "b") == "b"
        cache.add("d", fill, in_use)
        assert kept(cache, "abcd") == "abd"


def test_an_entry_is_made_once_however_many_ask(tmp_path):
    cache, made, together = DiskCache(tmp_path, 3000), [], threading.Barrier(4)

    def ask(_):
        together.wait()
        with ExitStack() as held:
            entry = cache.find_or_make("a", lambda folder: made.append(fill(folder)), held)
            return (entry / "file").stat().st_size

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [1000] * 4
    assert len(made) == 1


def test_a_failure_leaves_nothing(tmp_path):
    cache = DiskCache(tmp_path, 3000)
    with ExitStack() as held, pytest.raises(ZeroDivisionError):
        cache.find_or_make("a", lambda folder: fill(folder) or 1 / 0, held)
    assert not kept(cache, "a")
    assert not list(tmp_path.rglob("file"))
