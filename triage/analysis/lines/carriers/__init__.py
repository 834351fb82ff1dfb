"""Takes off what runtimes, collectors and people wrap around a log, and leaves the program's own lines."""

from triage.analysis.lines.carriers.layers import peel, peel_alone

__all__ = ["peel", "peel_alone"]
