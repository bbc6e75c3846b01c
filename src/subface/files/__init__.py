"""Photos, folders, lists, names, outputs and data files."""
