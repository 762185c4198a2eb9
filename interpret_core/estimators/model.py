from interpret_core.models.model import Model

__all__ = ["Model"]
