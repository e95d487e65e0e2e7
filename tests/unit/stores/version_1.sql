-- A dump of a store in format 1. Every later version must open it, so it never changes.
PRAGMA application_id = 1114792290;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE checkpoints (stream BLOB NOT NULL PRIMARY KEY, data BLOB NOT NULL);
INSERT INTO "checkpoints" VALUES(X'70726F6A656374',X'7374617465');
CREATE TABLE private (
            name BLOB NOT NULL PRIMARY KEY,
            padding BLOB NOT NULL, -- pushes the data out to pages of its own, which leave no copy as rows move
            data BLOB NOT NULL
        );
INSERT INTO "private" VALUES(X'6E6F7465',zeroblob(4096),X'6D696E65');
CREATE TABLE records (
            id INTEGER PRIMARY KEY, -- stream << 32 | position: a stream is one range, and needs no index
            seq INTEGER NOT NULL,
            type BLOB NOT NULL,
            session BLOB NOT NULL,
            thread BLOB NOT NULL,
            actor BLOB NOT NULL,
            at REAL NOT NULL,
            data BLOB NOT NULL
        );
INSERT INTO "records" VALUES(4294967297,1,X'6F70656E6564',X'61',X'',X'706572736F6E',1.5,X'7B7D');
INSERT INTO "records" VALUES(4294967298,1,X'73616964',X'62',X'74616C6B',X'61C3A7C3A36F',2.5,X'00FF');
INSERT INTO "records" VALUES(4294967299,2,X'636C6F736564',X'61',X'',X'706572736F6E',3.5,X'7B7D');
CREATE TABLE sessions (
            stream INTEGER NOT NULL,
            name BLOB NOT NULL,
            last_seq INTEGER NOT NULL, -- behind for the session of the stream's last record, which has it
            PRIMARY KEY (stream, name)
        ) WITHOUT ROWID;
INSERT INTO "sessions" VALUES(1,X'61',1);
INSERT INTO "sessions" VALUES(1,X'62',1);
CREATE TABLE streams (id INTEGER PRIMARY KEY, name BLOB NOT NULL UNIQUE);
INSERT INTO "streams" VALUES(1,X'70726F6A656374');
CREATE INDEX records_by_thread ON records (thread) WHERE thread != x'';
COMMIT;
