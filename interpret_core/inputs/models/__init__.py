"""Recognise a model file, and load it without running anything that it brings along."""

from interpret_core.inputs.models.detect import ModelFormat, detect_model_format
from interpret_core.inputs.models.load import load_model, preload, saved_with

__all__ = ["ModelFormat", "detect_model_format", "load_model", "preload", "saved_with"]
