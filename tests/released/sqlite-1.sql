PRAGMA journal_mode = wal;
PRAGMA application_id = 0;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE entries (
        space TEXT NOT NULL, bucket TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (space, bucket, key)
    );
INSERT INTO "entries" VALUES('probe/anonymous','probe','greeting',X'68656C6C6F');
INSERT INTO "entries" VALUES('probe/anonymous','probe','count',X'32');
CREATE TABLE usage (space TEXT PRIMARY KEY, bytes INTEGER NOT NULL);
INSERT INTO "usage" VALUES('probe/anonymous',157);
COMMIT;
