"""`make releases`: reads the engines' published packages into fixtures/releases. See docs/releases.md."""
