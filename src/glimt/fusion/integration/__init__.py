"""Adding a frame to the voxels, and taking it out again."""
