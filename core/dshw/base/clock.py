"""The time as logs and stores hold it: whole milliseconds since the epoch."""

import time


def now_ms() -> int:
    return int(time.time() * 1000)
