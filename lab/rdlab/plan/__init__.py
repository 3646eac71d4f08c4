"""`rdlab plan`: which k and d suit a port, found by running its traffic at each of them."""
