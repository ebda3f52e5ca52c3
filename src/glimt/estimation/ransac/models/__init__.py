"""A header for each model that the engine fits, beside the public function that uses it."""
