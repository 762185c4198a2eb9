"""A worker that may not write its results says so."""

import errno

import pytest
from redis import Redis

from interpret_core import InputError
from paribus.store.blobs import FolderBlobs
from paribus.store.results.writer import ResultWriter
from paribus.store.work.jobs import Assignment


@pytest.mark.parametrize("number", [errno.EACCES, errno.EROFS])
def test_a_folder_that_may_only_be_read_is_named(tmp_path, monkeypatch, number):
    def refuse(*_, **__):  # Permissions would not stop a test that runs as root.
        raise OSError(number, "refused")

    writer = ResultWriter(Redis(unix_socket_path=str(tmp_path / "unused")), FolderBlobs(tmp_path))
    monkeypatch.setattr("pathlib.Path.mkdir", refuse)
    with (
        pytest.raises(InputError, match="blobs/results") as raised,
        writer.new_file("ann", Assignment("job_1", 1, True), "result"),
    ):
        pass
    assert raised.value.code == "storage_refused"
