"""Fills a store with copies of a real set, which is far quicker than running so many jobs."""

import sqlite3
import time
from contextlib import closing

from harness import Pool

DAY_MS = 86_400_000


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    """Appended to a message of src/protocol, it replaces that number, or is merged into that part."""
    return varint(number << 3) + varint(value) if isinstance(value, int) else (
        varint(number << 3 | 2) + varint(len(value)) + value)


def copy_rows(store: sqlite3.Connection, original: int, copies: int, finished: bool) -> None:
    """Finished ones are spread over the past day."""
    submission, = store.execute("SELECT submission FROM submissions WHERE id = ?", (original,)).fetchone()
    owner, jobs, size, info = store.execute("SELECT owner, jobs, bytes, info FROM sets WHERE id = ?",
                                            (original,)).fetchone()
    rows = store.execute("SELECT first, past_last, phase, stretch FROM history WHERE set_id = ?1 UNION ALL "
                         "SELECT first, 0, 0, stretch FROM queue WHERE set_id = ?1", (original,)).fetchall()
    first_id, = store.execute("SELECT next_set FROM pool").fetchone()
    time_ms, step_ms = time.time() * 1000 - DAY_MS, DAY_MS / max(copies * len(rows), 1)
    for number in range(first_id, first_id + copies):
        end = 0
        for first, past_last, phase, stretch in rows:
            stretch += field(1, number)
            if not finished:
                store.execute("INSERT INTO queue VALUES(?, ?, ?)", (number, first, stretch))
                continue
            start, end = int(time_ms), int(time_ms := time_ms + step_ms)
            run = field(5, start) + field(1, field(3, start) + field(4, end) + field(5, end))
            stretch += field(4, field(2, end) + field(9, run))
            store.execute("INSERT INTO history VALUES(NULL, ?, ?, ?, ?, ?)",
                          (number, first, past_last, phase, stretch))
        store.execute("INSERT INTO submissions VALUES(?, x'', ?)", (number, submission))
        store.execute("INSERT INTO sets VALUES(?, ?, ?, ?, ?, ?)",
                      (number, owner, jobs, size, end, info + field(1, number) + field(5, end)))
    store.execute("UPDATE pool SET next_set = next_set + ?", (copies,))
    if finished:
        store.execute("UPDATE histories SET jobs = jobs + ?, bytes = bytes + ?",
                      (copies * jobs, copies * size))


def copy_set(pool: Pool, original: int, copies: int, finished: bool) -> None:
    pool.call("roost", "stop")
    with closing(sqlite3.connect(pool.folder / "state/queue.db")) as store, store:
        copy_rows(store, original, copies, finished)
