"""Learning the default method's face model."""
