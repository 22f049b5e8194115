#!lua flags=no-writes
-- Describes the shard.
--
-- Returns: {microseconds, 1 if Redis is full, pending, tombstones, put back,
--   the first pending member and its score, the first put-back member and its
--   fire time, the state hash}.
local fields = state('format', 'full')
local micros, now = clock()
return {
  micros, isFull(fields[2], now) and 1 or 0,
  call('ZCARD', PENDING), call('ZCARD', TOMBSTONES), call('ZCARD', RETRIES),
  call('ZRANGE', PENDING, '0', '0', 'WITHSCORES'), call('ZRANGE', RETRIES, '0', '0', 'WITHSCORES'),
  call('HGETALL', STATE),
}
