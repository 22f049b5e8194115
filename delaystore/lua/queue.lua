#!lua flags=allow-oom
-- Keeps an instance's place among those that wait for room in a full Redis.
--
-- KEYS: the hash of those that wait, which has each one's oldest request and when its place lapses.
-- ARGV: the instance; the arrival of the oldest request that it has not stored.
-- Returns: {1 if another has an older one}.
local WAITING, now = KEYS[FIXED_KEYS + 1], select(2, clock())
local instance, oldest = take(), take()
call('HSET', WAITING, instance, oldest .. ' ' .. digits(now + FULL_LASTS))
local all, behind = call('HGETALL', WAITING), false
for i = 1, #all, 2 do
  local arrival, lapses = string.match(all[i + 1], '(%d+) (%d+)')
  if (tonumber(lapses) or 0) <= now then
    call('HDEL', WAITING, all[i])
  else
    behind = behind or tonumber(arrival) < tonumber(oldest)
  end
end
return {behind and 1 or 0}
