"""A worker that reports to Tidewright. Its queue is a folder of JSON files: put yours in `fetch`.

usage: python3 worker.py FOLDER
"""

import json
import logging
import pathlib
import signal
import sys
import threading

from tidewright_report import Reporter


def fetch(folder):
    """Takes a job by renaming it, which only one worker can do."""
    for path in sorted(folder.glob("*.json")):
        try:
            return path.rename(path.with_suffix(".taken"))
        except FileNotFoundError:
            continue
    return None


def handle(order):
    print("fulfilled order", order["id"], flush=True)


def work_one(folder, reporter):
    """Returns whether there was a job."""
    with reporter.slot() as allowed:
        path = fetch(folder) if allowed else None
        if path is None:
            return False
        try:
            with reporter.job(ready_at=path.stat().st_mtime):
                handle(json.loads(path.read_bytes()))
            path.unlink()
        except Exception:
            logging.exception("%s failed", path.stem)
            path.rename(path.with_suffix(".failed"))
        return True


def main(folder):
    stopping = threading.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        # In a thread, because a handler that takes the event's lock can interrupt its holder.
        signal.signal(stop_signal, lambda *_: threading.Thread(target=stopping.set).start())
    reporter = Reporter(concurrency=1)
    while not stopping.is_set():
        if not work_one(folder, reporter):
            stopping.wait(0.1)
    reporter.close()


if __name__ == "__main__":
    if len(sys.argv) != 2 or not pathlib.Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    main(pathlib.Path(sys.argv[1]))
