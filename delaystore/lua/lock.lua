#!lua flags=allow-oom
-- Takes, renews or gives up a lock that lapses by itself. It has no TTL, so that no volatile policy evicts it.
--
-- KEYS: the hash of locks, which has each one's holder and when it lapses.
-- ARGV: the lock's name; the holder; for how many milliseconds, or 0 to give it up.
-- Returns: {1 unless another holds it}.
local LOCKS, now = KEYS[FIXED_KEYS + 1], select(2, clock())
local name, holder, lasts = take(), take(), tonumber(take())
local heldBy, lapses = string.match(call('HGET', LOCKS, name) or ' 0', '(%S*) (%d+)')
if heldBy ~= holder and tonumber(lapses) > now then
  return {0}
elseif lasts > 0 then
  local all = call('HGETALL', LOCKS)
  for i = 1, #all, 2 do -- those of processes that died
    if tonumber(string.match(all[i + 1], '%d+$')) <= now then
      call('HDEL', LOCKS, all[i])
    end
  end
  call('HSET', LOCKS, name, holder .. ' ' .. digits(now + lasts))
else
  call('HDEL', LOCKS, name)
end
return {1}
