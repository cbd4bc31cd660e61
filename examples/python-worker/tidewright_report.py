"""Reports a Python worker to a Tidewright controller. It needs only the standard library."""

import contextlib
import http.client
import json
import logging
import os
import random
import socket
import threading
import time
import urllib.error
import urllib.request

SAMPLES_MAX = 500
RETRY_SECONDS = 2
TIMEOUT_SECONDS = 5

log = logging.getLogger("tidewright")


def _variable(name):
    return os.environ.get("TIDEWRIGHT_" + name, "").strip()


class Reporter:
    """Call `slot()` around each fetch and its job, and `job()` around the job. Both are thread-safe."""

    def __init__(self, concurrency=1):
        self._concurrency = concurrency
        self._url = _variable("URL").rstrip("/")
        if self._url and not _variable("FLEET"):
            raise ValueError("TIDEWRIGHT_URL is set, so set TIDEWRIGHT_FLEET to the name of the fleet")
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._slots = self._busy = self._completed = self._failed = self._sequence = 0
        self._samples, self._sampled_from, self._unanswered = [], 0, None
        self._limit, self._limit_ends = concurrency, 0.0
        self._closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        if self._url:
            self._thread.start()

    @contextlib.contextmanager
    def slot(self):
        """Yields whether this thread may fetch a job now."""
        with self._lock:
            allowed = self._slots < self._current_limit()
            self._slots += allowed
        try:
            yield allowed
        finally:
            with self._lock:
                self._slots -= allowed
                if allowed and self._slots == 0 and self._current_limit() == 0:
                    self._wake.set()

    @contextlib.contextmanager
    def job(self, ready_at=None):
        """Counts and times one attempt. `ready_at` is when it could first have started, in epoch seconds."""
        sample = {} if ready_at is None else {"wait": round(max(0, time.time() - ready_at), 4)}
        started = time.monotonic()
        with self._lock:
            self._busy += 1
        succeeded = False
        try:
            yield
            succeeded = True
        finally:
            with self._lock:
                self._busy -= 1
                if succeeded:
                    self._keep({**sample, "time": round(time.monotonic() - started, 4)})
                else:
                    self._failed += 1

    def close(self):
        """Sends the last report."""
        self._closing = True
        self._wake.set()
        if self._url:
            self._thread.join(TIMEOUT_SECONDS)

    def _current_limit(self):
        # A reply expires, so a worker that loses the controller goes back to work.
        return self._limit if time.monotonic() < self._limit_ends else self._concurrency

    def _keep(self, sample):
        """Keeps a fair sample of bounded size."""
        self._completed += 1
        self._sampled_from += 1
        if len(self._samples) < SAMPLES_MAX:
            self._samples.append(sample)
        elif (place := random.randrange(self._sampled_from)) < SAMPLES_MAX:
            self._samples[place] = sample

    def _compose(self, leaving):
        with self._lock:
            # A report that was not answered is sent again with the same number and jobs.
            if self._unanswered is None:
                self._sequence += 1
                each, extra = divmod(self._sampled_from, len(self._samples) or 1)
                self._unanswered = [{**s, "count": each + (i < extra)} for i, s in enumerate(self._samples)]
                self._samples, self._sampled_from = [], 0
            return {
                "fleet": _variable("FLEET"),
                "worker": _variable("WORKER_ID") or socket.gethostname(),
                "busy": self._busy,
                # A slot that holds no job may be in a fetch that brings one.
                "draining": self._current_limit() == 0 and self._slots == self._busy,
                "concurrency": self._concurrency,
                "completed": self._completed,
                "failed": self._failed,
                "sequence": self._sequence,
                "jobs": self._unanswered,
                "leaving": leaving,
            }

    def _exchange(self, leaving=False):
        """Returns the seconds until the next report."""
        report = self._compose(leaving)
        request = urllib.request.Request(self._url + "/v1/report", json.dumps(report).encode())
        request.add_header("Content-Type", "application/json")
        if _variable("TOKEN"):
            request.add_unredirected_header("Authorization", "Bearer " + _variable("TOKEN"))
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                reply = json.load(response)
            with self._lock:
                self._limit = 0 if reply["drain"] else int(reply.get("concurrency", self._concurrency))
                self._limit_ends = time.monotonic() + reply["expiresIn"]
                self._unanswered = None
                just_drained = self._limit == 0 and self._slots == 0 and not report["draining"]
            return 0.1 if just_drained else max(0.1, reply["reportIn"])
        except (OSError, http.client.HTTPException, ValueError, KeyError, TypeError) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code in (400, 413):
                self._unanswered = None
            log.warning("cannot report to the controller, and carries on without it: %s", error)
            return RETRY_SECONDS

    def _run(self):
        while not self._closing:
            self._wake.wait(self._exchange())
            self._wake.clear()
        if self._unanswered is not None:
            self._exchange()
        self._exchange(leaving=True)
