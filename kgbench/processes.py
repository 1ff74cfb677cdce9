"""An object in a fresh Python process of its own, so that its crash or its threads cannot touch the caller."""

import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from multiprocessing.connection import Connection
from typing import Any

from kgbench.errors import InputError, explained


class RemoteError(RuntimeError):
    """The process died, or raised what no user can fix."""


class Remote:
    """`make` names its class, as "module:Class". Unlike a pool's worker, it never imports the caller's script."""

    def __init__(self, make: str, *arguments: Any, env: Mapping[str, str] = {}) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(os.getpid())]
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(path or "." for path in sys.path), **env}
        with theirs:
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=env, stdin=subprocess.DEVNULL)
        self.connection.send((make, arguments))

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def submit(self, method: str, *arguments: Any) -> None:
        self.connection.send((method, arguments))

    def result(self) -> Any:
        try:
            value, error = self.connection.recv()
        except (EOFError, ConnectionError):
            status = self.process.wait()
            if status in (-signal.SIGTERM, 128 + signal.SIGTERM) and "SLURM_JOB_ID" in os.environ:
                raise SystemExit(128 + signal.SIGTERM) from None  # pre-empted, which is no failure
            cause = ", perhaps for lack of memory" * (status == -signal.SIGKILL)
            raise RemoteError(f"Its process ended with status {status}{cause}.") from None
        if error is not None:
            if not isinstance(error, InputError):
                self.process.wait()
            raise error if isinstance(error, InputError) else RemoteError(error)
        return value

    def call(self, method: str, *arguments: Any) -> Any:
        self.submit(method, *arguments)
        return self.result()

    def close(self, patience: float = 10) -> None:
        self.connection.close()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def exit_with(parent: int) -> None:
    """A process that outlived a killed parent would keep its run folder locked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _serve(connection: Connection) -> None:
    (make, settings), served = connection.recv(), None
    answer: tuple[Any, InputError | str | None]
    while True:
        method, arguments = connection.recv()
        try:
            with explained():
                served = served or pkgutil.resolve_name(make)(*settings)
                answer = getattr(served, method)(*arguments), None
        except InputError as error:
            answer = None, InputError(str(error))
        except Exception:
            answer = None, traceback.format_exc()
        connection.send(answer)
        if answer[1] is not None and (isinstance(answer[1], str) or getattr(served, "ends_on_error", False)):
            os._exit(1)  # its state is unknown: a broken CUDA context would fail every later call


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    exit_with(int(sys.argv[2]))
    try:
        _serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError, KeyboardInterrupt):
        sys.exit(0)
