import pytest

from tests.helpers import AWKWARD, tiny_graph


@pytest.fixture(params=[(n, b) for n in AWKWARD for b in ("auto", "jax")], ids="-".join)
def graph(request):
    """Each awkward graph, on each back end."""
    return tiny_graph(*request.param)
