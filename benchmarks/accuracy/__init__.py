"""`make accuracy`: how often the diagnosis is right, and what a change to the analysis alters."""
