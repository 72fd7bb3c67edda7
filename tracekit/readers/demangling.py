"""The demangler lives in the model, since analysis needs it too."""

from tracekit.model.demangling import demangle

__all__ = ["demangle"]
