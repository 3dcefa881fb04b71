"""Times whole `train.py` processes, with empty caches and then with warm ones.

python -m benchmarks.whole_run cora --models gat ldc_gat advsyn
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time


def seconds(recipe: str, model: str, caches: str) -> float:
    environment = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": f"{caches}/xla",
        "NUMBA_CACHE_DIR": f"{caches}/numba",
    }
    with tempfile.TemporaryDirectory() as workdir:
        flags = [f"--config={recipe}", f"--model={model}", f"--workdir={workdir}"]
        start = time.perf_counter()
        subprocess.check_output([sys.executable, "train.py", *flags], env=environment)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("--models", nargs="+", default=["gat", "ldc_gat", "advsyn"])
    arguments = parser.parse_args()

    print("| Model | First run | Warm caches |\n| --- | --- | --- |")
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as caches:
            cold, *warm = (seconds(arguments.recipe, model, caches) for _ in range(4))
        print(f"| `{model}` | {cold:.1f} s | {statistics.median(warm):.1f} s |", flush=True)


if __name__ == "__main__":
    main()
