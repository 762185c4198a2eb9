import itertools

import pytest
import skops.io

from interpret_core.errors import InputError
from interpret_core.limits import Limits
from interpret_core.models.files import load_model
from interpret_core.tables import ReadOptions, read_table


@pytest.fixture
def file_of(tmp_path):
    """Write text or bytes to a new file that has no extension."""
    numbers = itertools.count()

    def write(content):
        path = tmp_path / f"upload{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(file_of):
    def read(content, limits=None, **options):
        return read_table(file_of(content), ReadOptions(**options), limits or Limits())

    return read


@pytest.fixture
def reload(file_of):
    return lambda model, **options: load_model(file_of(skops.io.dumps(model)), **options)


@pytest.fixture
def refusal():
    """Call a function, and give the code and message of the InputError that it must raise."""

    def call(function, *arguments, **options):
        with pytest.raises(InputError) as raised:
            function(*arguments, **options)
        return f"{raised.value.code}: {raised.value.message}"

    return call
