"""The incident in at most 12,000 characters, for a model or a colleague."""

from triage.formats.brief.document import MAX_CHARS, Brief, render_brief
from triage.formats.brief.excerpt import Excerpt, read_excerpt

__all__ = ["MAX_CHARS", "Brief", "Excerpt", "read_excerpt", "render_brief"]
