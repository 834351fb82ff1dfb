"""Asks the team's own model about a brief, and checks what it says. Needs no server."""
