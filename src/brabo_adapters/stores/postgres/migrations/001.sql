-- Names are UTF-8 in bytea, because text holds neither NUL nor a lone surrogate. They are indexed by a digest,
-- because an index entry has a size limit and a name has none.
CREATE FUNCTION digest(name bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN substring(sha256(name) FOR 16);

CREATE FUNCTION digest(stream integer, name bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN digest(int4send(stream) || name);

CREATE TABLE streams (
    key bytea PRIMARY KEY,
    id integer GENERATED ALWAYS AS IDENTITY,
    name bytea NOT NULL,
    head bigint NOT NULL DEFAULT 0
);

CREATE TABLE sessions (key bytea PRIMARY KEY, last_seq bigint NOT NULL);

CREATE TABLE records (
    position bigint NOT NULL,
    seq bigint NOT NULL,
    at double precision NOT NULL,
    receipt bigint NOT NULL, -- random for each append: one that is sent again finds out by it that it has landed
    stream integer NOT NULL,
    type bytea NOT NULL,
    session bytea NOT NULL,
    thread bytea NOT NULL,
    actor bytea NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (stream, position)
);
CREATE INDEX records_by_type ON records (digest(stream, type), position);
CREATE INDEX records_by_thread ON records (digest(stream, thread), position) WHERE thread <> '';

CREATE TABLE checkpoints (key bytea PRIMARY KEY, data bytea NOT NULL);

CREATE TABLE private (key bytea PRIMARY KEY, name bytea NOT NULL, data bytea NOT NULL);

CREATE TABLE locks (
    key bytea PRIMARY KEY,
    name bytea NOT NULL,
    token bigint NOT NULL UNIQUE,
    holder bigint NOT NULL,
    lease interval NOT NULL
);

-- A crash or a failover empties an unlogged table, and a clean restart changes `boot`. Either way the holder has
-- had no chance to speak, so its lease starts again.
CREATE UNLOGGED TABLE holders (
    id bigint PRIMARY KEY,
    expires timestamptz NOT NULL,
    connected boolean NOT NULL DEFAULT false, -- last seen with the advisory lock of its id
    boot timestamptz NOT NULL DEFAULT pg_postmaster_start_time()
);

CREATE PROCEDURE append(
    known_format integer, stream_name bytea, expected bigint, new_receipt bigint, fences bigint[],
    types bytea[], session_names bytea[], threads bytea[], actors bytea[], times double precision[], datas bytea[],
    INOUT outcome text DEFAULT NULL, INOUT found_head bigint DEFAULT NULL
) LANGUAGE plpgsql AS $$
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

-- Each query names one index's columns and no other's, so its plan does not hang on statistics.
CREATE FUNCTION read(stream_name bytea, after bigint, until bigint, types bytea[], of_thread bytea, most bigint)
RETURNS SETOF records LANGUAGE plpgsql STABLE AS $$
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

CREATE FUNCTION renew(holder_id bigint, lease interval, is_connected boolean) RETURNS void LANGUAGE sql AS $$
    INSERT INTO holders VALUES (holder_id, clock_timestamp() + lease, is_connected)
    ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, boot = excluded.boot,
        connected = is_connected OR holders.connected AND holders.boot = excluded.boot
$$;

-- 'taken'; 'held' by a connected process; or 'doubtful', while one that is not has time left to come back.
CREATE FUNCTION take(lock_name bytea, new_token bigint, taker bigint, new_lease interval, grace interval)
RETURNS text LANGUAGE plpgsql AS $$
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
