"""Finding each image's captions, in files, beside the images or in their folders."""
