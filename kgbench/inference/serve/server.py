"""Listening, and running the app until the user stops it."""

import contextlib
import gc
import ipaddress
import secrets
import signal
import socket
from collections.abc import Sequence
from urllib.parse import quote

import torch
import uvicorn

from kgbench.errors import InputError
from kgbench.inference.run import Run
from kgbench.inference.serve.app import create_app
from kgbench.inference.serve.long_lists import LongLists
from kgbench.terminal import note

_SHORTEST_TOKEN = 16


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from error
    # asyncio does this only for sockets that it made. Without it, every answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def token_for(address: str, given: str | None) -> str | None:
    if given and len(given) < _SHORTEST_TOKEN:
        raise InputError(f"KGBENCH_TOKEN could be guessed. Give it {_SHORTEST_TOKEN} characters or more, or unset it.")
    return given or (None if ipaddress.ip_address(address).is_loopback else secrets.token_urlsafe(24))


def serve(run: Run, listener: socket.socket, token: str | None, plugins: Sequence[str], notes: Sequence[str]) -> None:
    # The other cores are for the requests and the long lists. A parallel loop would wait for whichever is busy.
    torch.set_num_threads(max(1, torch.get_num_threads() // 2))
    app = create_app(run, LongLists(run.path, plugins), token, notes)
    gc.freeze()  # a full collection over the libraries and the labels would hold up every request
    address, port = listener.getsockname()[:2]
    if ipaddress.ip_address(address).is_unspecified:
        address = socket.gethostname()
    link = f"http://{f'[{address}]' if ':' in address else address}:{port}/" + (
        f"?token={quote(token)}" if token else ""
    )
    note(f"Decisions are saved at once in {run.review.log.path}. Ctrl-C stops the server.")
    print(f"Open {link}", flush=True)
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=3)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again once it has stopped
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
