"""Photos or a video to a finished scene."""
