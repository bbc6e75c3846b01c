"""The default method, `gabor-k2dpca`: detect, align and extract, with no neural network."""
