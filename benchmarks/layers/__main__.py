"""Times one layer in gnn-jax, PyG, DGL and jraph, and checks that they agree.

    pip install '.[benchmarks]'
    python -m benchmarks.layers

Each library runs in a process of its own, on the CPU. Time is the median step after a warm-up.
Memory is the process's peak resident size, so it includes the library itself.
"""

import argparse
import os
import sys

import numpy as np

from benchmarks.layers import problem
from benchmarks.layers.timing import LIBRARIES, measure_all


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", nargs="+", choices=problem.OPS, default=problem.OPS)
    parser.add_argument("--sizes", nargs="+", choices=problem.SIZES, default=list(problem.SIZES))
    arguments = parser.parse_args()
    os.environ |= {"JAX_PLATFORMS": "cpu", "DGLBACKEND": "pytorch"}

    print(f"| Layer | Graph | {' | '.join(LIBRARIES)} | Speed-up |")
    print("| --- " * (len(LIBRARIES) + 3) + "|")
    for op in arguments.ops:
        for size in arguments.sizes:
            ours, *others = results = measure_all(op, size)
            for other in others:
                for name, want in other.samples.items():
                    error = np.linalg.norm(ours.samples[name] - want) / np.linalg.norm(want)
                    if not error < 2e-3:
                        sys.exit(f"The libraries disagree on {name} of {op}, by {error:.1e}.")
            cells = " | ".join(f"{r.milliseconds:,.1f} ms, {r.gigabytes:.2f} GB" for r in results)
            speed_up = min(other.milliseconds for other in others) / ours.milliseconds
            print(f"| `{op}` | {size} | {cells} | {speed_up:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
