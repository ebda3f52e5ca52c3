"""RGB-D recordings, their calibration and their trajectories."""
