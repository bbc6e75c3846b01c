"""The textbook methods: an estimator fitted to the enrolled pixels, then the nearest neighbour."""
