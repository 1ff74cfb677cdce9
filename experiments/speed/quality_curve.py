"""The clock of a run's curve. Both environments import this, so it imports neither tool."""

import json
import time

STEP = 1.2  # each validation comes at so many times the seconds of the one before
SHORTEST_GAP, LONGEST_GAP = 0.1, 40


class Curve:
    """It counts the process's CPU seconds from its own creation, and stands still while `validate()` gives an MRR."""

    def __init__(self):
        self.import_seconds = self.uncounted = time.process_time()
        self.due = 0.0

    @property
    def seconds(self):
        return time.process_time() - self.uncounted

    def add(self, validate, **more):
        seconds, mrr = self.seconds, validate()
        point = {"seconds": seconds, "mrr": mrr, "import_seconds": self.import_seconds} | more
        print("POINT", json.dumps(point), flush=True)
        self.due = min(max(seconds * STEP, seconds + SHORTEST_GAP), seconds + LONGEST_GAP)
        self.uncounted = time.process_time() - seconds
