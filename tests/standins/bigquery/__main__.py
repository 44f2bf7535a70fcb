"""Serve the BigQuery stand-in until SIGTERM."""

import argparse
import signal
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from . import front
from .analyzer import Analyzer
from .cloud import Cloud
from .engine import Engines
from .web import Server


def main() -> None:
    parser = argparse.ArgumentParser("tests/standins/start", description=__doc__)
    parser.add_argument("url_file", type=Path, help="gets the base URL once requests will be answered")
    url_file: Path = parser.parse_args().url_file
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(0))

    with ExitStack() as cleanup:
        engines = Engines(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bigquery-stand-in-"))))
        cleanup.callback(engines.stop)
        server = cleanup.enter_context(Server(partial(front.answer, Cloud(engines, Analyzer()))))
        engines.wait_until_ready()
        draft = url_file.with_name(f"{url_file.name}.tmp")
        draft.write_text(server.url)
        draft.replace(url_file)
        cleanup.callback(url_file.unlink, missing_ok=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
