"""The migration to format 2: each text once, judgments by member and criterion, and labels by reviewer.

It writes with SQL of its own, so that later changes to the store's classes cannot change what it does.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any

import orjson

from bothways.judges.stored import scrub_stored
from bothways.store.texts import Texts, encoded
from bothways.tables.chunks import chunks

_REPLACED = ("texts", "pairs", "skipped", "verdicts", "presentations", "labels")
_TABLES = """
    ALTER TABLE runs ADD COLUMN parser INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE runs ADD COLUMN themes TEXT;
    CREATE TABLE blocks (number INTEGER PRIMARY KEY AUTOINCREMENT, ends BLOB NOT NULL, texts BLOB NOT NULL);
    CREATE TABLE texts (digest BLOB PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE pairs (
        run INTEGER NOT NULL, position INTEGER NOT NULL, key TEXT NOT NULL, id TEXT NOT NULL,
        case_key TEXT NOT NULL, category TEXT, label TEXT, identical INTEGER NOT NULL,
        baseline_length INTEGER NOT NULL, candidate_length INTEGER NOT NULL,
        task INTEGER NOT NULL, baseline INTEGER NOT NULL, candidate INTEGER NOT NULL,
        reference INTEGER NOT NULL, context INTEGER NOT NULL, baseline_context INTEGER NOT NULL,
        candidate_context INTEGER NOT NULL, details INTEGER NOT NULL,
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID;
    CREATE TABLE skipped (run INTEGER NOT NULL, output BLOB NOT NULL);
    CREATE TABLE verdicts (
        number INTEGER PRIMARY KEY, key BLOB, day INTEGER NOT NULL, from_text INTEGER NOT NULL,
        verdict TEXT NOT NULL, by_criterion TEXT, served_model TEXT, input_tokens INTEGER,
        cached_tokens INTEGER, output_tokens INTEGER, finish_reason TEXT, seconds REAL, reply BLOB NOT NULL
    );
    CREATE TABLE presentations (
        run INTEGER NOT NULL, position INTEGER NOT NULL, repeat INTEGER NOT NULL,
        candidate_first INTEGER NOT NULL, member INTEGER NOT NULL, verdict INTEGER NOT NULL,
        PRIMARY KEY (run, position, repeat, candidate_first, member)
    ) WITHOUT ROWID;
    CREATE TABLE serving (
        fingerprint TEXT NOT NULL, model TEXT NOT NULL, PRIMARY KEY (fingerprint, model)
    ) WITHOUT ROWID;
    CREATE TABLE labels (
        key TEXT NOT NULL, criterion TEXT NOT NULL, reviewer TEXT NOT NULL, choice TEXT,
        origin TEXT NOT NULL, created TEXT NOT NULL,
        PRIMARY KEY (key, criterion, reviewer)
    ) WITHOUT ROWID;
    CREATE TABLE claims (item TEXT PRIMARY KEY, reviewer TEXT NOT NULL, expires REAL NOT NULL) WITHOUT ROWID
"""
# These judges read their verdicts from their replies.
_COPIES = """
    INSERT INTO labels (key, criterion, reviewer, choice, origin, created)
        SELECT key, '', '', label, origin, created FROM old_labels;
    INSERT INTO presentations
        SELECT run, position, repeat, shown = 'candidate_first', 0, verdict FROM old_presentations;
    INSERT INTO verdicts
        SELECT number, from_hex(key), CAST(strftime('%s') AS INTEGER) / 86400,
            number IN (
                SELECT verdict FROM old_presentations p JOIN runs r ON r.number = p.run
                WHERE json_extract(plan, '$.judge.provider')
                    IN ('openai', 'anthropic', 'pydantic-ai', 'promptfoo', 'python')
            ),
            verdict, NULL, served_model, input_tokens, cached_tokens, output_tokens, finish_reason, seconds,
            stored_reply(reply)
        FROM old_verdicts;
    UPDATE runs SET plan = stored_plan(plan), result = scrubbed(result), report = scrubbed(report)
"""
_INDEXES = """
    CREATE INDEX runs_by_pairs ON runs (json_extract(plan, '$.pairs_digest'));
    CREATE INDEX skipped_by_run ON skipped (run);
    CREATE INDEX verdicts_by_key ON verdicts (key) WHERE key IS NOT NULL
"""


def to_format_2(db: sqlite3.Connection) -> None:
    texts = Texts(db)
    db.create_function("from_hex", 1, lambda key: key and bytes.fromhex(key))
    db.create_function("scrubbed", 1, _scrubbed)
    db.create_function("stored_plan", 1, _plan)
    db.create_function("stored_reply", 1, lambda reply: texts.compressed(scrub_stored(reply)))
    for table in _REPLACED:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in (*_TABLES.split(";"), *_COPIES.split(";")):
        db.execute(statement)
    _copy_pairs(db, texts)
    db.executemany("INSERT INTO skipped VALUES (?, ?)", _skipped(db))
    for table in _REPLACED:
        db.execute(f"DROP TABLE old_{table}")
    for statement in _INDEXES.split(";"):
        db.execute(statement)


def _copy_pairs(db: sqlite3.Connection, texts: Texts) -> None:
    old = db.execute(
        "SELECT run, position, key, id, case_key, category, label, identical, baseline_length, candidate_length,"
        " task, baseline, candidate, reference, masked, baseline_ref, candidate_ref, url"
        " FROM old_pairs JOIN old_texts USING (key) ORDER BY run, position"
    )
    for rows in chunks(old, most=2000, size=lambda row: sum(map(len, row[10:13])), room=8_000_000):
        held = [(*encoded(row[10:14]), None, None, None, _details(*row[14:])) for row in rows]
        ids = texts.add(held)
        db.executemany(
            f"INSERT INTO pairs VALUES ({', '.join('?' * 18)})",
            ((*row[:10], *own) for row, own in zip(rows, ids, strict=True)),
        )


def _details(
    masked: int, baseline_ref: bytes | None, candidate_ref: bytes | None, url: str | None
) -> bytes | None:
    details = {
        "masked": masked or None,
        "baseline_ref": baseline_ref and orjson.loads(baseline_ref),
        "candidate_ref": candidate_ref and orjson.loads(candidate_ref),
        "url": _scrubbed(url),
    }
    given = {name: value for name, value in details.items() if value is not None}
    return orjson.dumps(given) if given else None


def _skipped(db: sqlite3.Connection) -> Iterator[tuple[int, bytes]]:
    for run, reason, side, row_id, case, task, unanswered, ref, url in db.execute(
        "SELECT * FROM old_skipped"
    ):
        output = {"reason": reason, "side": side, "id": row_id, "case": case, "task": task}
        more = {"unanswered": bool(unanswered), "ref": ref and orjson.loads(ref), "url": _scrubbed(url)}
        yield run, orjson.dumps(output | more)


def _plan(text: str | None) -> str | None:
    if text is None:
        return None
    plan: dict[str, Any] = orjson.loads(scrub_stored(text))
    plan["set_by"] = {"file": plan.pop("configured", {}), "argument": plan.pop("given", {})}
    return orjson.dumps(plan).decode()


def _scrubbed(text: str | None) -> str | None:
    return text and scrub_stored(text)
