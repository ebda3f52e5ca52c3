"""`glimt colmap`: the front end into a COLMAP database, and a mapper on that."""
