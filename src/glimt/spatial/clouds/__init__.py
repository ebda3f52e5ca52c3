"""Normals, outlier removal and voxel downsampling of point clouds."""
