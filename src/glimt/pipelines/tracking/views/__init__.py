"""What the device makes of a frame, and keeps of it."""
