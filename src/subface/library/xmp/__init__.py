"""Names in other programs' metadata, inside photos and beside them."""
