"""The front end of structure from motion: photos, or a video, to features and verified pairs."""
