"""The `demo` stage: generated images and sentences."""
