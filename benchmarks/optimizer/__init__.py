"""Benchmarks of Fro-FWNAdam. Run each as `python -m benchmarks.optimizer.NAME`."""
