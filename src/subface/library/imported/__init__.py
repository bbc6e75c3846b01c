"""The names that other programs have given: reading them, and deciding how far they hold."""
