interval: 1s
fleets:
  orders:
    queue: { type: sqlite, path: queue.db, name: orders }
    workers: { type: process, command: node worker.mjs, concurrency: 4 }
    finishWithin: 20s
    max: 6
