"""The `features` stage: from images to HDF5, through a pretrained backbone."""
