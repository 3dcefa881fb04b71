import pathlib
import re

import numpy as np


def test_the_examples_in_the_manual_run():
    page = (pathlib.Path(__file__).parents[2] / "docs" / "optimizer.md").read_text("utf-8")
    scope = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, scope)

    assert 1.99 < np.linalg.norm(scope["params"]["kernel"]) <= 2 * (1 + 1e-5)
    assert abs(scope["gap"]) < 1e-4
