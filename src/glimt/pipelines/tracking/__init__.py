"""An RGB-D recording to camera poses and a point cloud."""
