BEGIN TRANSACTION;
CREATE TABLE fingerprints (number INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL,
        saved_ms INTEGER NOT NULL, fingerprint BLOB NOT NULL, UNIQUE (session, fingerprint));
INSERT INTO "fingerprints" VALUES(1,'session-1',1798770685044,X'000102030405060708090A0B0C0D0E0F10');
CREATE TABLE sessions (name TEXT PRIMARY KEY, parent TEXT, subagent INTEGER NOT NULL DEFAULT 0,
        log_seal TEXT NOT NULL DEFAULT '', log_offset INTEGER NOT NULL DEFAULT 0);
INSERT INTO "sessions" VALUES('session-2','session-1',1,'',0);
INSERT INTO "sessions" VALUES('session-1',NULL,0,'seal',512);
CREATE INDEX sessions_by_parent ON sessions (parent);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('fingerprints',1);
COMMIT;
PRAGMA user_version = 1;
