import gzip
import http.server
import io
import os
import random
import subprocess
import sys
import threading

import pytest

from tests.conftest import ROOT
from tokenmill import UserError
from tokenmill.storage import downloads
from tokenmill.storage.assets import Asset, fetch
from tokenmill.storage.downloads import WebFile
from tokenmill.storage.location import Location

CONTENT = gzip.compress(random.Random(0).randbytes(3 * 10**6))


class Handler(http.server.BaseHTTPRequestHandler):
    """Like a bucket, it calls a gzip file's compression its `Content-Encoding`."""

    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Range"]))
        if self.path.endswith("moved"):
            self.send_response(302)
            self.send_header("Location", "/file")
            return self.end_headers()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.knows_ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Encoding", "gzip")
        if self.server.tells_length:
            self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        self.wfile.write(CONTENT[start : next(self.server.cuts, None)])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path))
    monkeypatch.setattr(downloads, "RETRY_SECONDS", (0,) * 8)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.cuts, server.knows_ranges, server.tells_length = [], iter(()), True, True
        server.url, server.handle_error = f"http://127.0.0.1:{server.server_port}", lambda *arguments: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetched(url):
    return fetch(Asset(url), Location("/")).path().read_bytes()


def test_an_asset_is_resumed_through_a_redirect_and_stays_as_it_is_stored(server):
    server.cuts = iter([1000, 2 * 10**6])
    assert fetched(f"{server.url}/moved") == CONTENT
    assert [part for path, part in server.seen if path == "/file"] == [None, "bytes=1000-", "bytes=2000000-"]


def test_an_asset_that_is_cut_short_is_given_up_soon_and_not_kept(server, tmp_path):
    server.cuts = iter([1000] * 99)
    with pytest.raises(UserError, match=rf"^Cannot fetch {server.url}/file: the connection closed early"):
        fetched(f"{server.url}/file")
    assert len(server.seen) == 4 and not list((tmp_path / "files").iterdir())


def test_an_assets_address_may_have_a_query_and_a_listed_name_may_not(server):
    fetched(f"{server.url}/a%20b?signature=x%2Fy&at=1")
    with WebFile(f"{server.url}/100% 文?") as file:
        file.read(1)
    assert [path for path, _ in server.seen] == ["/a%20b?signature=x%2Fy&at=1", "/100%25%20%E6%96%87%3F"]


@pytest.mark.parametrize(("knows_ranges", "tells_length"), [(True, True), (False, True), (False, False)])
def test_any_part_of_a_file_can_be_read(server, knows_ranges, tells_length):
    server.knows_ranges, server.tells_length, draw = knows_ranges, tells_length, random.Random(0)
    with io.BufferedReader(WebFile(f"{server.url}/file")) as file:
        assert file.seek(0, io.SEEK_END) == len(CONTENT) and file.read(1) == b""
        for _ in range(20):
            start, size = file.seek(draw.randrange(len(CONTENT))), draw.randrange(300_000)
            assert file.read(size) == CONTENT[start : start + size]


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_the_environment_names_the_proxy(server, monkeypatch, scheme):
    """The server is its own proxy, and is then asked for the whole address."""
    monkeypatch.setenv("http_proxy", f"{scheme}127.0.0.1:{server.server_port}")
    monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{server.server_port}")
    fetched(f"{server.url}/first")
    monkeypatch.setenv("no_proxy", "fd00::/8,127.0.0.1")
    fetched(f"{server.url}/second")
    assert [path for path, _ in server.seen] == [f"{server.url}/first", "/second"]


def test_httpx_is_imported_only_for_a_request():
    code = "import sys, tokenmill.storage.assets, spark_jobs.lib.endpoints.client; assert 'httpx' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
