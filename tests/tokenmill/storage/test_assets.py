import functools
import http.server
import threading

import pytest

from spark_jobs.lib.tokenizing.files import TokenizerFile
from tokenmill import UserError
from tokenmill.spark import jars
from tokenmill.storage.assets import Asset, fetch
from tokenmill.storage.location import Location


def test_a_url_is_fetched_once(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "model.bin").write_bytes(b"weights")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address, here = f"http://127.0.0.1:{server.server_port}", Location.of(tmp_path)
        first = fetch(Asset(f"{address}/model.bin"), here)
        with pytest.raises(UserError, match=r"Cannot fetch .*missing\.bin.*404"):
            fetch(Asset(f"{address}/missing.bin"), here)
        server.shutdown()
    assert fetch(Asset(f"{address}/model.bin"), here) == first
    assert first.path().read_bytes() == b"weights"


def test_a_tokenizer_comes_from_the_hub_by_name(tmp_path):
    from udfs.tokenizing.encoder import Encoder

    try:
        fetched = fetch(TokenizerFile("openai-community/gpt2"), Location.of(tmp_path))
    except UserError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")
    assert Encoder(fetched.path()).encode("Hello world").tolist() == [15496, 995]


def test_an_offline_cluster_names_its_own_jars(tmp_path, monkeypatch):
    (tmp_path / "delta.jar").touch()
    monkeypatch.setenv("TOKENMILL_DELTA_JARS", f"{tmp_path}/delta.jar")
    assert jars.delta_jars() == [tmp_path / "delta.jar"]
    monkeypatch.setenv("TOKENMILL_DELTA_JARS", f"{tmp_path}/delta.jar,{tmp_path}/storage.jar")
    with pytest.raises(UserError, match=r"storage\.jar, which is not a file"):
        jars.delta_jars()


def test_missing_java_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(UserError, match="Java 17 or later is needed"):
        jars.java()


@pytest.mark.parametrize(
    ("path", "base", "relative"),
    [("/w/tables/a", "/w/tables/b", "../a"), ("s3a://b/w/a", "s3a://b/w/c", "../a"), ("s3a://b/a", "/w", "s3a://b/a")],
)
def test_a_relative_location_leads_back(path, base, relative):
    assert Location(path).relative_to(Location(base)) == relative
    assert Location.of(relative, Location(base)) == Location(path)
