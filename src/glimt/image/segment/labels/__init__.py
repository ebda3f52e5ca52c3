"""Connected components, by union-find on the runs of a mask that is packed into bits."""
