"""Measurements of speed and accuracy. Run each from the root, as `python -m benchmarks.NAME`."""
