"""What a face is, and what a recognition method promises."""
