"""The gallery's SQLite file."""
