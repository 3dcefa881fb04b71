"""One graph layer, forward and backward, in each library."""
