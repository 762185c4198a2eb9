from interpret_core.models.info import ModelOptions

__all__ = ["ModelOptions"]
