"""The map on the host: keyframes, submaps, loops, odometry and the final poses."""
