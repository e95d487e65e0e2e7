-- A pg_dump of a store in format 1. Every later version must open it, so it never changes.
SET check_function_bodies = false;
SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA brabo;
CREATE PROCEDURE brabo.append(IN known_format integer, IN stream_name bytea, IN expected bigint, IN new_receipt bigint, IN fences bigint[], IN types bytea[], IN session_names bytea[], IN threads bytea[], IN actors bytea[], IN times double precision[], IN datas bytea[], INOUT outcome text DEFAULT NULL::text, INOUT found_head bigint DEFAULT NULL::bigint)
    LANGUAGE plpgsql
    AS $$
DECLARE
    stream_key bytea := digest(stream_name);
    stream_id integer;
BEGIN
    IF (SELECT version FROM format) > known_format THEN
        outcome := 'too_new';
        RETURN;
    END IF;
    LOOP
        SELECT id, head INTO stream_id, found_head FROM streams WHERE key = stream_key FOR NO KEY UPDATE;
        EXIT WHEN FOUND;
        INSERT INTO streams (key, name) VALUES (stream_key, stream_name) ON CONFLICT DO NOTHING;
    END LOOP;
    IF found_head > expected
        AND (SELECT receipt FROM records WHERE stream = stream_id AND position = expected + 1) = new_receipt THEN
        outcome := 'written';
    -- The row locks make a takeover wait for this commit.
    ELSIF (SELECT count(*) FROM (SELECT FROM locks WHERE token = ANY (fences) FOR KEY SHARE) kept)
        < cardinality(fences) THEN
        outcome := 'lock_lost';
    ELSIF found_head <> expected THEN
        outcome := 'conflict';
    ELSE
        WITH given AS (
            SELECT *, digest(stream_id, session) AS key,
                count(*) OVER (PARTITION BY session ORDER BY n DESC) - 1 AS later
            FROM unnest(types, session_names, threads, actors, times, datas)
                WITH ORDINALITY AS given (type, session, thread, actor, at, data, n)
        ), counted AS (
            INSERT INTO sessions SELECT key, count(*) FROM given GROUP BY key
            ON CONFLICT (key) DO UPDATE SET last_seq = sessions.last_seq + excluded.last_seq
            RETURNING *
        )
        INSERT INTO records
        SELECT expected + n, last_seq - later, at, new_receipt, stream_id, type, session, thread, actor, data
        FROM given JOIN counted USING (key) ORDER BY n;
        UPDATE streams SET head = expected + cardinality(types) WHERE key = stream_key;
        PERFORM pg_notify('brabo_appended', encode(stream_key, 'hex'));
        outcome := 'written';
    END IF;
    -- Here, so that no row stays locked while the server waits for the rest of a paused client's message.
    COMMIT;
END $$;
CREATE FUNCTION brabo.digest(name bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    RETURN SUBSTRING(sha256(name) FROM 1 FOR 16);
CREATE FUNCTION brabo.digest(stream integer, name bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    RETURN brabo.digest((int4send(stream) || name));
CREATE TABLE brabo.records (
    "position" bigint NOT NULL,
    seq bigint NOT NULL,
    at double precision NOT NULL,
    receipt bigint NOT NULL,
    stream integer NOT NULL,
    type bytea NOT NULL,
    session bytea NOT NULL,
    thread bytea NOT NULL,
    actor bytea NOT NULL,
    data bytea NOT NULL
);
CREATE FUNCTION brabo.read(stream_name bytea, after bigint, until bigint, types bytea[], of_thread bytea, most bigint) RETURNS SETOF brabo.records
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    stream_id integer;
    width bigint;
    got bigint;
BEGIN
    SELECT id, least(until, head), least(most, head) INTO stream_id, until, most
    FROM streams WHERE key = digest(stream_name);
    IF of_thread <> '' THEN
        RETURN QUERY SELECT * FROM records
        WHERE digest(stream, thread) = digest(stream_id, of_thread) AND thread <> ''
            AND position > after AND position <= until AND (types IS NULL OR type = ANY (types))
        ORDER BY position LIMIT most;
    ELSIF types IS NULL THEN
        RETURN QUERY SELECT * FROM records
        WHERE stream = stream_id AND position > after AND position <= until AND (of_thread IS NULL OR thread = '')
        ORDER BY position LIMIT most;
    ELSE
        -- In widening spans, so that a page of common types does not sort the whole rest of the stream.
        width := most;
        WHILE most > 0 AND after < until LOOP
            RETURN QUERY SELECT matching.* FROM unnest(types) AS wanted, LATERAL (
                SELECT * FROM records
                WHERE digest(stream, type) = digest(stream_id, wanted)
                    AND position > after AND position <= least(after + width, until)
                    AND (of_thread IS NULL OR thread = '')
                ORDER BY position LIMIT most
            ) matching ORDER BY position LIMIT most;
            GET DIAGNOSTICS got = ROW_COUNT;
            most := most - got;
            after := after + width;
            width := width * 2;
        END LOOP;
    END IF;
END $$;
CREATE FUNCTION brabo.renew(holder_id bigint, lease interval, is_connected boolean) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO holders VALUES (holder_id, clock_timestamp() + lease, is_connected)
    ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, boot = excluded.boot,
        connected = is_connected OR holders.connected AND holders.boot = excluded.boot
$$;
CREATE FUNCTION brabo.take(lock_name bytea, new_token bigint, taker bigint, new_lease interval, grace interval) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    held locks;
    owner holders;
BEGIN
    LOOP
        INSERT INTO locks VALUES (digest(lock_name), lock_name, new_token, taker, new_lease) ON CONFLICT DO NOTHING;
        EXIT WHEN FOUND;
        SELECT * INTO held FROM locks WHERE key = digest(lock_name);
        CONTINUE WHEN NOT FOUND;
        -- A process queues its own tasks, so a row of the taker's own is left from a call that was cut off.
        IF held.holder <> taker THEN
            SELECT * INTO owner FROM holders WHERE id = held.holder AND boot = pg_postmaster_start_time();
            IF NOT FOUND THEN
                PERFORM renew(held.holder, held.lease, false);
                RETURN 'doubtful';
            ELSIF owner.expires > clock_timestamp() THEN
                IF EXISTS (
                    SELECT FROM pg_locks
                    WHERE locktype = 'advisory' AND objsubid = 1 AND classid::bigint << 32 | objid::bigint = owner.id
                ) THEN
                    RETURN 'held';
                END IF;
                UPDATE holders SET connected = false, expires = least(expires, clock_timestamp() + grace)
                WHERE id = owner.id AND connected AND expires = owner.expires;
                RETURN 'doubtful';
            END IF;
        END IF;
        DELETE FROM locks WHERE token = held.token;
    END LOOP;
    PERFORM renew(taker, new_lease, false);
    RETURN 'taken';
END $$;
CREATE TABLE brabo.checkpoints (
    key bytea NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE brabo.format (
    version integer NOT NULL
);
CREATE UNLOGGED TABLE brabo.holders (
    id bigint NOT NULL,
    expires timestamp with time zone NOT NULL,
    connected boolean DEFAULT false NOT NULL,
    boot timestamp with time zone DEFAULT pg_postmaster_start_time() NOT NULL
);
CREATE TABLE brabo.locks (
    key bytea NOT NULL,
    name bytea NOT NULL,
    token bigint NOT NULL,
    holder bigint NOT NULL,
    lease interval NOT NULL
);
CREATE TABLE brabo.private (
    key bytea NOT NULL,
    name bytea NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE brabo.sessions (
    key bytea NOT NULL,
    last_seq bigint NOT NULL
);
CREATE TABLE brabo.streams (
    key bytea NOT NULL,
    id integer NOT NULL,
    name bytea NOT NULL,
    head bigint DEFAULT 0 NOT NULL
);
ALTER TABLE brabo.streams ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME brabo.streams_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO brabo.checkpoints VALUES ('\x244210e48437b6556980a70249a99369', '\x7374617465');
INSERT INTO brabo.format VALUES (1);
INSERT INTO brabo.private VALUES ('\xedb465624291e4053c6c5ea4b7eb320d', '\x6e6f7465', '\x6d696e65');
INSERT INTO brabo.records VALUES (1, 1, 1.5, 9127193863235342521, 1, '\x6f70656e6564', '\x61', '\x', '\x706572736f6e', '\x7b7d');
INSERT INTO brabo.records VALUES (2, 1, 2.5, 9127193863235342521, 1, '\x73616964', '\x62', '\x74616c6b', '\x61c3a7c3a36f', '\x00ff');
INSERT INTO brabo.records VALUES (3, 2, 3.5, 9127193863235342521, 1, '\x636c6f736564', '\x61', '\x', '\x706572736f6e', '\x7b7d');
INSERT INTO brabo.sessions VALUES ('\x72ff6b02949dad95006c343e3db31500', 2);
INSERT INTO brabo.sessions VALUES ('\x1f6d62f997f5d9527a64b501dcd59903', 1);
INSERT INTO brabo.streams OVERRIDING SYSTEM VALUE VALUES ('\x244210e48437b6556980a70249a99369', 1, '\x70726f6a656374', 3);
SELECT pg_catalog.setval('brabo.streams_id_seq', 1, true);
ALTER TABLE ONLY brabo.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (key);
ALTER TABLE ONLY brabo.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY brabo.holders
    ADD CONSTRAINT holders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY brabo.locks
    ADD CONSTRAINT locks_pkey PRIMARY KEY (key);
ALTER TABLE ONLY brabo.locks
    ADD CONSTRAINT locks_token_key UNIQUE (token);
ALTER TABLE ONLY brabo.private
    ADD CONSTRAINT private_pkey PRIMARY KEY (key);
ALTER TABLE ONLY brabo.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (stream, "position");
ALTER TABLE ONLY brabo.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (key);
ALTER TABLE ONLY brabo.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (key);
CREATE INDEX records_by_thread ON brabo.records USING btree (brabo.digest(stream, thread), "position") WHERE (thread <> '\x'::bytea);
CREATE INDEX records_by_type ON brabo.records USING btree (brabo.digest(stream, type), "position");
