"""The resumable loops: likelihood, policy gradient, the encoder and feature extraction."""
