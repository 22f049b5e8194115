#!lua flags=no-writes
-- Describes the shard.
--
-- ARGV: the ref of the notes' route.
-- Returns: {microseconds, 1 if Redis is full, entries other than notes, tombstones, the state hash}.
local fields = anyState('format', 'full')
local micros, now = clock()
local entries = call('HLEN', ENTRIES) - (call('HGET', ROUTES, 'c' .. ARGV[1]) or 0)
return {micros, now - (fields[2] or 0) < FULL_LASTS and 1 or 0, entries, call('ZCARD', TOMBSTONES), call('HGETALL', STATE)}
