"""Resampling at any points: `warp`, `remap` and `undistort`."""
