BEGIN TRANSACTION;
CREATE TABLE baselines (name TEXT PRIMARY KEY, session TEXT NOT NULL);
INSERT INTO "baselines" VALUES('64094c18ce1f1b1d0c11.git','session-1');
CREATE TABLE snapshots (
        session TEXT NOT NULL,
        turn INTEGER NOT NULL,
        step INTEGER NOT NULL,
        shadow TEXT NOT NULL,
        time_ms INTEGER NOT NULL,
        tree TEXT,
        details TEXT NOT NULL,
        PRIMARY KEY (session, turn, step)
    );
INSERT INTO "snapshots" VALUES('session-1',1,2,'5345716179d699e0b23e',1797595200000,'27afc183d47811b7ebf3a14aa4ae0ac10ef6c128','{"head":{"branch":"refs/heads/main","commit":"1111111111111111111111111111111111111111"},"left_out":{"big.bin":"too_large"}}');
INSERT INTO "snapshots" VALUES('session-1',1,-1,'5345716179d699e0b23e',1797595200000,NULL,'{"problem":{"code":"timed_out","template":"No answer within {s} s.","params":{"s":3}}}');
CREATE INDEX by_shadow ON snapshots (shadow);
CREATE INDEX by_time ON snapshots (time_ms);
COMMIT;
PRAGMA user_version = 1;
