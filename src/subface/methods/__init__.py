"""The recognition methods, one folder each, and the table that names them."""
