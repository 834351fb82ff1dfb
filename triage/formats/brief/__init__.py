"""The incident in at most 12,000 characters, for a model or a colleague."""

from triage.formats.brief.document import MAX_CHARS, Brief, render_brief
from triage.formats.brief.excerpt import Excerpt, read_excerpt
from triage.formats.brief.listing import quoted_lines

__all__ = ["MAX_CHARS", "Brief", "Excerpt", "quoted_lines", "read_excerpt", "render_brief"]
