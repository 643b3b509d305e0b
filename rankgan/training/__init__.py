"""The resumable loops: likelihood, policy gradient and the encoder."""
