#!lua flags=allow-oom
-- Sets a field that lapses, and deletes some that have. A TTL would take a command that the bridge may not be allowed.
--
-- KEYS: a hash, and a sorted set of when its fields lapse.
-- ARGV: the field; its value; for how many milliseconds; the most fields to keep.
local HASH, LAPSES, now = KEYS[FIXED_KEYS + 1], KEYS[FIXED_KEYS + 2], select(2, clock())
local field, value, lasts, most = take(), take(), tonumber(take()), tonumber(take())
local count = call('ZCARD', LAPSES)
if count ~= call('HLEN', HASH) then -- one of the two was lost
  call('DEL', HASH, LAPSES)
  count = 0
end
local gone = call('ZRANGE', LAPSES, '-inf', count < most and digits(now) or '+inf', 'BYSCORE', 'LIMIT', '0', '100')
each('HDEL', HASH, gone)
each('ZREM', LAPSES, gone)
call('HSET', HASH, field, value)
call('ZADD', LAPSES, digits(now + lasts), field)
return {1}
