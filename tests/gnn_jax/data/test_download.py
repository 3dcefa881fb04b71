import hashlib
import http.server
import threading

import pytest

from gnn_jax.data import catalog, download
from gnn_jax.data.checksums import CHECKSUMS
from gnn_jax.errors import UserError

BODY = b"graph" * 1000


class Publisher(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/absent":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(BODY[:100] if self.path == "/cut" else BODY)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Publisher) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


def test_only_missing_files_are_fetched(server, tmp_path):
    mine, new = tmp_path / "mine", tmp_path / "folder" / "new"
    mine.write_bytes(b"my own")
    download.fetch(server.url, [mine, new], {"new": hashlib.sha256(BODY).hexdigest()})
    assert (mine.read_bytes(), new.read_bytes()) == (b"my own", BODY)


@pytest.mark.parametrize(
    ("name", "cause"), [("cut", "cut off"), ("absent", "404"), ("altered", "checksum")]
)
def test_a_failed_download_leaves_nothing(server, tmp_path, name, cause):
    with pytest.raises(UserError, match=cause):
        download.fetch(server.url, [tmp_path / name], {"altered": "0" * 64})
    assert not list(tmp_path.iterdir())


def test_offline_it_says_which_files_to_put_where(server, tmp_path, monkeypatch):
    server.shutdown()
    server.server_close()
    monkeypatch.setitem(catalog.SOURCES, "cora", catalog.SOURCES["cora"]._replace(url=server.url))
    with pytest.raises(UserError) as error:
        catalog.load("cora", tmp_path)
    assert str(tmp_path / "planetoid") in str(error.value)
    assert all(f"{server.url}/{name}" in str(error.value) for name in catalog.SOURCES["cora"].files)


def test_the_checksums_are_those_of_the_public_files(real_data):
    folders = {name: source.folder for source in catalog.SOURCES.values() for name in source.files}
    for name, checksum in CHECKSUMS.items():
        assert (
            hashlib.sha256((real_data / folders[name] / name).read_bytes()).hexdigest() == checksum
        )
