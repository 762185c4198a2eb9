from interpret_core.models.info import ModelInfo

__all__ = ["ModelInfo"]
