-- A watcher's file of format 1. It stands for people's stores: never remake it.
PRAGMA application_id = 1214344534;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE accounts (
    -- A running watcher may hold the number of an account that was taken out.
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, user TEXT NOT NULL,
    trained INTEGER NOT NULL DEFAULT 0, refusals INTEGER NOT NULL DEFAULT 0, refused_at REAL,
    UNIQUE (name, user));
INSERT INTO "accounts" VALUES(1,'/home/ann/Maildir','',1,0,NULL);
INSERT INTO "accounts" VALUES(2,'ann@localhost:1','',0,3,1779999940.0);
CREATE TABLE copies (
    folder INTEGER NOT NULL REFERENCES folders ON DELETE CASCADE, key TEXT NOT NULL,
    message INTEGER REFERENCES messages ON DELETE SET NULL,
    read INTEGER NOT NULL, deleted INTEGER NOT NULL, arrived REAL NOT NULL,
    PRIMARY KEY (folder, key)) WITHOUT ROWID;
INSERT INTO "copies" VALUES(2,'sent',1,1,0,1780000000.0);
INSERT INTO "copies" VALUES(3,'halfway',5,0,0,1780000000.0);
INSERT INTO "copies" VALUES(3,'moved',6,0,0,1780000000.0);
INSERT INTO "copies" VALUES(3,'old',2,0,0,1780000000.0);
INSERT INTO "copies" VALUES(3,'read',3,1,0,1780000000.0);
INSERT INTO "copies" VALUES(3,'rescued',4,0,0,1780000000.0);
CREATE TABLE folders (
    id INTEGER PRIMARY KEY, account INTEGER NOT NULL REFERENCES accounts, name TEXT NOT NULL,
    role TEXT NOT NULL, is_view INTEGER NOT NULL, generation TEXT NOT NULL, stamp TEXT,
    next_key INTEGER, is_new INTEGER NOT NULL, UNIQUE (account, name));
INSERT INTO "folders" VALUES(1,1,'.Junk','junk',0,'4695277',NULL,NULL,0);
INSERT INTO "folders" VALUES(2,1,'.Sent','sent',0,'4695281',NULL,NULL,0);
INSERT INTO "folders" VALUES(3,1,'INBOX','inbox',0,'4695273',NULL,NULL,0);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, account INTEGER NOT NULL REFERENCES accounts,
    identity TEXT NOT NULL, route TEXT NOT NULL, serial_number TEXT,
    changed INTEGER NOT NULL DEFAULT 1, uprooted INTEGER NOT NULL DEFAULT 0,
    kept INTEGER, junk INTEGER, renamed INTEGER NOT NULL DEFAULT 0,
    unjudged INTEGER NOT NULL DEFAULT 0, expected TEXT, ours INTEGER NOT NULL DEFAULT 0,
    spared INTEGER NOT NULL DEFAULT 0, concluded INTEGER NOT NULL DEFAULT 0,
    lesson TEXT, inferred INTEGER NOT NULL DEFAULT 0, due REAL, gone_at REAL,
    UNIQUE (account, identity, route));
INSERT INTO "messages" VALUES(1,1,'234b08f63f010d3bd3cc62e980815703','99aa06d3014798d86001c324468d497f',NULL,0,0,1,0,0,0,NULL,0,0,0,NULL,0,NULL,NULL);
INSERT INTO "messages" VALUES(2,1,'285ca87dc0df9b7a4e536821902c0aa3','99aa06d3014798d86001c324468d497f',NULL,0,0,1,0,0,0,NULL,0,0,0,NULL,0,NULL,NULL);
INSERT INTO "messages" VALUES(3,1,'7288b050be66d4894ca965e8fabf7a3c','99aa06d3014798d86001c324468d497f',NULL,0,0,1,0,0,0,NULL,0,0,0,'ham',1,1780604800.0,NULL);
INSERT INTO "messages" VALUES(4,1,'0c7f3d744a2c5567b7bcf9cfb520e199','99aa06d3014798d86001c324468d497f',NULL,0,0,1,0,0,0,NULL,0,1,1,NULL,0,NULL,NULL);
INSERT INTO "messages" VALUES(5,1,'c95d28bfc414e61e2172aac9da2e4a01','99aa06d3014798d86001c324468d497f',NULL,0,0,1,0,0,0,'spam',0,0,0,NULL,0,NULL,NULL);
INSERT INTO "messages" VALUES(6,1,'5dd6de36683da81b1a2b1bd4933fccd8','99aa06d3014798d86001c324468d497f',NULL,0,0,1,0,0,0,'spam',0,0,0,NULL,0,NULL,NULL);
CREATE TABLE moves (
    id INTEGER PRIMARY KEY, account INTEGER NOT NULL REFERENCES accounts, run INTEGER NOT NULL,
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE, identity TEXT NOT NULL,
    time REAL NOT NULL, source TEXT NOT NULL, key TEXT NOT NULL, target TEXT NOT NULL,
    restores INTEGER NOT NULL, there_before INTEGER NOT NULL, is_open INTEGER NOT NULL);
INSERT INTO "moves" VALUES(1,1,1,4,'0c7f3d744a2c5567b7bcf9cfb520e199',1780000000.0,'INBOX','rescued','.Junk',0,0,0);
INSERT INTO "moves" VALUES(2,1,2,5,'c95d28bfc414e61e2172aac9da2e4a01',1780000000.0,'INBOX','halfway','.Junk',0,0,1);
INSERT INTO "moves" VALUES(3,1,2,6,'5dd6de36683da81b1a2b1bd4933fccd8',1780000000.0,'INBOX','moved','.Junk',0,0,1);
CREATE TABLE ownerless_moves (identity TEXT PRIMARY KEY, since REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "ownerless_moves" VALUES('8b38cb3c16907ac17f6485af961293e3',1780000000.0);
CREATE TABLE sent (
    account INTEGER NOT NULL REFERENCES accounts, hashed_id TEXT NOT NULL,
    PRIMARY KEY (account, hashed_id)) WITHOUT ROWID;
INSERT INTO "sent" VALUES(1,'926aaca356c93ca9da815113c4c3bec3');
CREATE INDEX messages_numbered ON messages (account, serial_number) WHERE serial_number IS NOT NULL;
CREATE INDEX messages_changed ON messages (account) WHERE changed;
CREATE INDEX messages_unjudged ON messages (account) WHERE unjudged;
CREATE INDEX messages_due ON messages (account, due) WHERE due IS NOT NULL;
CREATE INDEX messages_gone ON messages (account, gone_at) WHERE gone_at IS NOT NULL;
CREATE INDEX copies_of_message ON copies (message);
CREATE INDEX moves_open ON moves (account) WHERE is_open;
CREATE INDEX moves_of_message ON moves (message);
CREATE INDEX moves_of_identity ON moves (identity);
CREATE VIEW ever_moved AS SELECT identity FROM moves UNION ALL SELECT identity FROM ownerless_moves;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('accounts',3);
COMMIT;
