"""Recognise a model file, and load it without running anything that it brings along."""

from interpret_core.models.files.detect import detect_model_format, pickled
from interpret_core.models.files.load import load_model, open_model, preload, saved_with
from interpret_core.models.files.save import save_model

__all__ = [
    "detect_model_format",
    "load_model",
    "open_model",
    "pickled",
    "preload",
    "save_model",
    "saved_with",
]
