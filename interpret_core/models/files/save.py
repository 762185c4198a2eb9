"""A live model as a file that can be loaded again."""

from interpret_core.errors import InputError
from interpret_core.models.families import family_of
from interpret_core.types import Estimator


def save_model(estimator: Estimator) -> bytes:
    family = family_of(estimator)
    if family is None and not hasattr(estimator, "predict"):
        raise InputError(
            "unsupported_model",
            f"A {type(estimator).__name__} cannot predict. "
            "Pass a fitted estimator, or a file's Path.",
        )
    if family and family.files and (native := family.files.save(estimator)):
        return native
    import skops.io  # slow to import, and a client that only polls never needs it

    return bytes(skops.io.dumps(estimator))
