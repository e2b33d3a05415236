"""Naming the cause of a failure from a log, and making a log safe to hand over."""

from .ranking import Diagnosis, diagnose
from .redaction import redact

__all__ = ["Diagnosis", "diagnose", "redact"]
