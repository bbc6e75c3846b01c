"""The six steps from a photo to a name: acquire, detect, align, extract, match, report."""
