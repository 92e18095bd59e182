BEGIN TRANSACTION;
CREATE TABLE breakpoints (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        home TEXT NOT NULL,
        filter TEXT NOT NULL,
        session TEXT,
        watcher INTEGER REFERENCES watchers ON DELETE CASCADE
    );
INSERT INTO "breakpoints" VALUES(1,'/made-up/.dsh','tool:write 优惠券',NULL,NULL);
INSERT INTO "breakpoints" VALUES(2,'/made-up/.dsh','is:failed','session-1',NULL);
CREATE TABLE harnesses (pid INTEGER PRIMARY KEY, home TEXT NOT NULL, worker INTEGER NOT NULL, runs BLOB NOT NULL);
CREATE TABLE orders (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        harness INTEGER NOT NULL REFERENCES harnesses ON DELETE CASCADE,
        expires_ms INTEGER NOT NULL,
        body BLOB,  -- NULL once a worker has taken it
        receipt TEXT  -- empty if it was carried out, and otherwise why not
    );
CREATE TABLE watchers (id INTEGER PRIMARY KEY AUTOINCREMENT, home TEXT NOT NULL, pid INTEGER NOT NULL);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('breakpoints',2);
COMMIT;
PRAGMA user_version = 1;
