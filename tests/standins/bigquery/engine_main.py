"""The engine's process: local-bigquery's own application, served on a socket that the front has bound."""

import os
import socket
import sys
import threading

import uvicorn


def exit_with_the_front() -> None:
    """Standard input is a pipe from the front, so it ends even when the front is killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=exit_with_the_front, daemon=True).start()
    config = uvicorn.Config("local_bigquery:app", log_level="warning")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
