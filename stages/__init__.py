"""The pipeline's stages, one thin command a file."""
