#!lua flags=no-writes
-- Reads who owns the namespace and which instances run in it.
--
-- KEYS: the deployment hash.
-- Returns: {milliseconds, the hash}.
local time = redis.call('TIME')
return {time[1] * 1000 + math.floor(time[2] / 1000), redis.call('HGETALL', KEYS[1])}
