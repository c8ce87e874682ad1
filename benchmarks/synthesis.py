"""How much sound text the checks on answers would drop, and how many answers a second the driver can handle.

python -m benchmarks.synthesis checks | speed
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.data import data_folder, texts_in
from spark_jobs.lib.endpoints.client import Client
from spark_jobs.lib.synthesis.settings import SynthesisSettings
from spark_jobs.lib.synthesis.writing import Order, write
from tokenmill.cli.console import print_table
from tokenmill.storage.location import Location
from udfs.synthesis.answers import fault_of
from udfs.text.passages import cut_passages

_ANSWER_BYTES = 3000
_SIZES = (1000, 5000)


def _passages(pattern: str) -> list[str]:
    return [part for text in texts_in(data_folder().glob(pattern)) for part in cut_passages(text, _ANSWER_BYTES)]


def checks() -> None:
    rows = []
    for pattern in ("wikipedia/en*", "wikipedia/zh*", "math_science/*", "news/zh-zhihu*"):
        faults = Counter(fault_of(passage, "stop") for passage in _passages(pattern))
        counts = {reason: faults[reason] for reason in ("looping_answer", "refused_answer")}
        rows.append({"text": pattern, "passages": faults.total(), **counts})
    print_table("Passages that people wrote, judged as answers", rows)


def _server(answer: str) -> ThreadingHTTPServer:
    reply = json.dumps({"choices": [{"message": {"content": answer}, "finish_reason": "stop"}]}).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + reply)

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    return Server(("127.0.0.1", 0), Handler)


def _cpu_seconds(settings: SynthesisSettings, folder: Location, passages: list[str]) -> float:
    started = time.process_time()
    with Client(settings, folder, "speed") as client:
        orders = (Order({"meta": {}}, None, passage, seed, 0) for seed, passage in enumerate(passages))
        kept = sum(not row["drop_reason"] for row in client.map(lambda order: write(order, settings, client), orders))
    assert kept == len(passages)
    return time.process_time() - started


def speed() -> None:
    """The server answers at once, from another process. The figure is from the difference of two sizes."""
    passages = _passages("wikipedia/en*")
    with _server(max(passages[:100], key=len)) as server, tempfile.TemporaryDirectory() as folder:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
        process.start()
        settings = SynthesisSettings(endpoint=f"http://127.0.0.1:{server.server_port}/v1", model="echo")
        _cpu_seconds(settings, Location.of(folder) / "warm-up", passages[:50])
        rows = []
        for answers in ("new", "stored"):
            small, large = (_cpu_seconds(settings, Location.of(folder) / str(n), passages[:n]) for n in _SIZES)
            rows.append({"answers": answers, "per CPU-second": round((_SIZES[1] - _SIZES[0]) / (large - small))})
        process.kill()
    print_table(f"Answers of {_ANSWER_BYTES:,} bytes through the driver", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["checks", "speed"])
    {"checks": checks, "speed": speed}[parser.parse_args().what]()
