"""What went wrong with a child, in words. The child supplies facts, which are only text."""

import signal
from collections import defaultdict
from typing import Any

from interpret_core.errors import InputError
from paribus.config.settings import Settings

# The code and the message for each kind of fault that the child names.
_FAULTS = {
    "version": (
        "incompatible_version",
        "The model was saved with {library} {saved}, and {runtime} has {installed}, which may "
        "predict something else. {remedy}",
    ),
    "module": (
        "missing_package",
        "The model needs the module {module!r}, which {runtime} lacks. {remedy} If the module is "
        "your own, pass it to cloudpickle.register_pickle_by_value and save the model with "
        "cloudpickle, or log the model to MLflow with code_paths.",
    ),
    "name": (
        "missing_package",
        "The model needs {module}.{name}, and {module} in {runtime} has no such name. It was "
        "probably saved with another version. {remedy}",
    ),
    "main": (
        "missing_package",
        "The model needs __main__.{name}, from the script or notebook that trained it. pickle and "
        "joblib save only its name, so the file loads nowhere else. Save it there with "
        'cloudpickle, which saves the code too: cloudpickle.dump(model, open("model.pkl", "wb")).',
    ),
    "unopened": (
        "unreadable_model",
        "The model cannot be loaded in {runtime} ({cause}). If the file is whole, it may come "
        "from other versions of Python or its packages. {remedy}",
    ),
    "no_model": (
        "unsupported_model",
        "The file holds a {name}, which has no predict method. Save the fitted model itself, with "
        "any steps before it in a Pipeline.",
    ),
    "unfitted": (
        "unfitted_model",
        "The {name} is not fitted. Call its fit method before saving it.",
    ),
    "clusters": (
        "unsupported_model",
        "The {name} finds clusters, and predicts no target or score that could be explained.",
    ),
    "several_labels": (
        "unsupported_model",
        "The {name} predicts several labels at once. Explain one model for each.",
    ),
    "columns": (
        "unsupported_model",
        "The {name} does not say which columns it takes. Give them, in order, as 'features'.",
    ),
    "labels": (
        "unsupported_model",
        "The {name} predicts labels such as {label}, and does not list them. Give them all as "
        "'classes'.",
    ),
    "other_labels": (
        "unsupported_model",
        "The {name} returns labels such as {label} beside its score, and they are not among its "
        "'classes'. Give the labels that it returns as 'classes'.",
    ),
    "unranked": ("unsupported_model", "{cause}"),
    "not_numbers": (
        "prediction_failed",
        "The {name} gave {value} where a number was due. If it predicts labels, give it the "
        "attribute classes_, or log it to MLflow with an input example and give 'classes'.",
    ),
    "failed": ("prediction_failed", "The model could not predict: {cause}."),
    "unsaved": ("unsupported_model", "The model cannot be saved in a safe format ({cause})."),
}


def worded(fault: dict[str, Any], runtime: str, remedy: str) -> InputError:
    """`remedy` says how the model gets other packages."""
    code, template = _FAULTS.get(str(fault["fault"]), _FAULTS["failed"])
    facts = defaultdict(str, {name: printable(value) for name, value in fault.items()})
    facts.update(runtime=runtime, remedy=remedy)
    return InputError(code, template.format_map(facts))


def printable(value: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(value)[:600])


def too_slow(doing: str, settings: Settings) -> InputError:
    return InputError(
        _code(doing),
        f"The model was stopped after {settings.sandbox_timeout_seconds:g} seconds of {doing}. If "
        "it is slow and not stuck, ask the operator to raise PARIBUS_SANDBOX_TIMEOUT_SECONDS.",
    )


def too_large(doing: str, settings: Settings) -> InputError:
    return InputError(
        "out_of_memory",
        f"While {doing}, the model needed more than {settings.sandbox_memory:,} bytes of "
        "memory. Ask the operator to raise PARIBUS_SANDBOX_MEMORY_BYTES.",
    )


def too_many(doing: str, most: int) -> InputError:
    message = f"While {doing}, the model started more than {most} processes. Lower its n_jobs."
    return InputError(_code(doing), message)


def crashed(doing: str, status: int) -> InputError:
    number = -status if status < 0 else status - 128  # as bubblewrap passes a signal on
    how = signal.strsignal(number) if 0 < number < signal.NSIG else f"exit status {status}"
    return InputError(
        _code(doing),
        f"The model crashed while {doing} ({how}). It may need other versions of Python or its "
        "packages ('runtime'), or more memory (PARIBUS_SANDBOX_MEMORY_BYTES).",
    )


def garbled(doing: str) -> InputError:
    return InputError(
        _code(doing),
        f"While {doing}, the model sent a reply that is malformed or far too large. It must "
        "return one number, or one row of numbers, for each row.",
    )


def _code(doing: str) -> str:
    return "prediction_failed" if doing == "predicting" else "unreadable_model"
