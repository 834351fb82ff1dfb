"""The server's briefs and second opinions."""
