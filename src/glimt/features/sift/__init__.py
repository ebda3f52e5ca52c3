"""SIFT (Lowe 2004): scale space, keypoints and descriptors."""
