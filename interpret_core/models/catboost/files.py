"""Load CatBoost's binary format, alone or inside a skops file."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from interpret_core.models.loading.archive import Archive, Node
from interpret_core.models.loading.checks import require
from interpret_core.models.loading.extras import require_extra
from interpret_core.models.loading.settings import refuse_setting
from interpret_core.models.loading.versions import Proved

START = re.compile(rb"CBM1")
DESCRIPTION = 'a CatBoost file (save_model("model.cbm"))'
TYPES = frozenset(
    f"catboost.core.CatBoost{kind}" for kind in ("", "Classifier", "Regressor", "Ranker")
)
PROVED = Proved("CatBoost", writers=((1, 2),), readers=((1, 2),))


def load(path: Path) -> Any:
    model = require_extra("catboost").CatBoost()
    model.load_model(str(path), format="cbm")
    _check(model)
    return model


def save(estimator: Any) -> bytes | None:
    """A classifier or regressor goes as a skops file, from which it can be refitted."""
    if type(estimator).__name__ != "CatBoost":
        return None
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.cbm"
        estimator.save_model(str(path))
        return path.read_bytes()


def prepare(node: Node, archive: Archive) -> None:
    """CatBoost verifies the layout of its bytes when it is built."""


def settle(part: Any) -> None:
    if part.is_fitted():
        _check(part)
    params = part._init_params
    if params.get("input_borders"):
        raise refuse_setting("input_borders")
    params.pop("devices", None)
    params |= {"thread_count": 1, "task_type": "CPU"}


def _check(model: Any) -> None:
    metadata = dict(model.get_metadata())
    builds = [text for key, text in metadata.items() if key.endswith("catboost_version_info")]
    for build in builds:
        if release := re.search(r"(?:tags/v|release )(\d+\.\d+[\w.]*\w)", build):
            PROVED.check(release[1], require_extra("catboost").__version__)
    n_leaves, n_values = int(model.get_tree_leaf_counts().sum()), len(model.get_leaf_values())
    require(n_leaves and n_values % n_leaves == 0, "its trees' leaves")
