"""A whole recording, from disk through the tracker to a folder of results: `glimt track`."""
