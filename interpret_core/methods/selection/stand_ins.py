"""Which columns could take the place of a selected one."""

from collections.abc import Collection, Sequence

import numpy as np

from interpret_core.data.association import encode
from interpret_core.planning.study import Study

_SAMPLE_ROWS = 1_000
# A column that a search took in another's place must also be this closely associated with it.
_RELATED = 0.5


def find_stand_ins(
    study: Study,
    selected: Collection[int],
    candidates: Collection[int],
    others: Sequence[Collection[int]],
) -> dict[int, list[int]]:
    """Give the stand-ins of each selected column that has any, the closest first.

    `others` are the columns that the searches inside the folds selected.
    """
    found, left_out = study.associations, set(candidates) - set(selected)
    bases = encode(study.data, study.data.sample(_SAMPLE_ROWS), whiten=True)
    roots = [np.sqrt(basis.shape[1]) for basis in bases]
    stand_ins = {}
    for column in sorted(selected):
        sets = (*found.groups, *found.loose_pairs)
        twins = left_out & {other for own in sets if column in own for other in own}
        swapped = left_out & {other for own in others if column not in own for other in own}
        closeness = {
            other: float(np.linalg.norm(bases[column].T @ bases[other], ord=2))
            for other in sorted(twins | swapped)
        }
        for other in swapped - twins:
            # Columns with many levels look related by chance in a small table.
            by_chance = (roots[column] + roots[other] + 2) / np.sqrt(len(bases[other]))
            if closeness[other] < max(_RELATED, by_chance):
                del closeness[other]
        if closeness:
            stand_ins[column] = sorted(closeness, key=lambda other: -round(closeness[other], 9))
    return stand_ins
