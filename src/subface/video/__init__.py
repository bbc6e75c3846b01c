"""Moving pictures: reading frames, following faces through them, and recording the result."""
