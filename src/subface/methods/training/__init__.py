"""What the training of every method shares: the faces, their spoiled copies and the fits."""
