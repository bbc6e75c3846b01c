"""Gabor jets and graphs of jets: arrays in, arrays out, no OpenCV."""
