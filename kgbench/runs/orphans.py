"""A process that outlived a killed parent would keep training, and keep its run folder locked."""

import contextlib
import os
import threading
import time

import psutil


def exit_with(parent: int) -> None:
    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
