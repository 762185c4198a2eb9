"""Reading LightGBM's trees from its text."""

import numpy as np

from interpret_core.errors import Unsupported
from interpret_core.models.forest import Forest, join_trees, set_bits
from interpret_core.models.link import Link
from interpret_core.types import Array

# The bits of `decision_type`.
_BY_CATEGORY, _DEFAULT_LEFT, _ZERO_IS_GAP, _NAN_IS_GAP = 1, 2, 4, 8


def entries(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def read_trees(text: str, link: Link, divisor: int) -> Forest:
    header, *trees = map(entries, text.partition("\nend of trees")[0].split("\nTree="))
    if not trees or any(tree.get("is_linear") == "1" for tree in trees):
        raise Unsupported("the model has no trees with constant leaves")
    n_outputs = int(header["num_tree_per_iteration"])
    n_leaves = np.array([int(tree["num_leaves"]) for tree in trees])
    sizes = 2 * n_leaves - 1
    # Each tree becomes its splits, then its leaves.
    is_split = np.concatenate([np.arange(size) < size // 2 for size in sizes])

    def column(at_splits: str | None, at_leaves: str | None = None, fill: float = 0) -> Array:
        values = np.full(len(is_split), float(fill))
        for key, where in ((at_splits, is_split), (at_leaves, ~is_split)):
            if key:
                numbers = " ".join(tree.get(key) or "0" * (key == at_leaves) for tree in trees)
                values[where] = np.array(numbers.split(), dtype=float)
        return values

    def children(key: str) -> Array:
        child = column(key).astype(int)
        return np.where(child < 0, np.repeat(n_leaves - 1, sizes) + ~child, child)

    kind, threshold = column("decision_type").astype(int), column("threshold")
    by_category = kind & _BY_CATEGORY > 0
    if (kind[~by_category] & _ZERO_IS_GAP).any():
        raise Unsupported("LightGBM treats zero as missing here")
    tree_of, left_codes = np.repeat(np.arange(len(trees)), sizes), {}
    for node in np.flatnonzero(by_category).tolist():
        tree, at = trees[tree_of[node]], int(threshold[node])
        start, stop = map(int, tree["cat_boundaries"].split()[at : at + 2])
        left_codes[node] = set_bits(np.array(tree["cat_threshold"].split()[start:stop], np.uint32))
    nodes = join_trees(
        sizes,
        np.arange(len(trees)) % n_outputs,
        feature=column("split_feature", fill=-1),
        threshold=threshold,
        left=children("left_child"),
        right=children("right_child"),
        # A split that saw no gaps in training takes one for a zero.
        gap_left=np.where(kind & _NAN_IS_GAP, kind & _DEFAULT_LEFT > 0, threshold >= 0)
        & ~by_category,
        cover=column("internal_count", "leaf_count"),
        value=column(None, "leaf_value"),
        left_codes=left_codes,
    )
    return Forest(nodes, np.zeros(n_outputs), link, np.float64, divisor)
