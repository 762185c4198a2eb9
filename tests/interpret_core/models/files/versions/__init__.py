"""Files that `python -m tools.version_fixtures` wrote, with their own releases' predictions."""

import json
import os
import tarfile
from functools import cache
from pathlib import Path

FOLDER = Path(os.environ.get("VERSION_FIXTURES") or Path(__file__).parent)
RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in FOLDER.glob("*.tar.xz"))


@cache
def files_of(release):
    """Map each file's name to its bytes and to what was recorded of it."""
    with tarfile.open(FOLDER / f"{release}.tar.xz") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    index = json.loads(files["expected.json"])
    return {name: (files[name], expected) for name, expected in index.items()}
