"""The names of distortion coefficients, in the orders in which files list them."""

PINHOLE_TERMS = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"  # OpenCV's, and `Camera`'s
FISHEYE_TERMS = "k1", "k2", "k3", "k4"
NERFSTUDIO_TERMS = "k1", "k2", "k3", "k4", "p1", "p2"  # of its "distortion_params"
