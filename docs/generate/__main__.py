"""Writes each generated page of docs/. A module here is named for its page, and has `render() -> str`."""

from docs.generate import pages

for path, text in pages():
    path.write_text(text, encoding="utf-8")
