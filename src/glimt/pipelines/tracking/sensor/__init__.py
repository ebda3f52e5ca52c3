"""What is known of the sensor: its two cameras, and the errors that it makes in every frame."""
