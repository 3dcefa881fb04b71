"""The one training loop, and what it keeps on disk. It knows no particular model."""
