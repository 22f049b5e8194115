#!lua flags=allow-oom
-- Moves checkpoints that no write has moved, records how far each partition is
-- read, and clears tombstones that are no longer needed.
--
-- ARGV: how far past the horizon to clear tombstones, in milliseconds ('0'
--   unless Redis is full, '+inf' for any); then (source, expected, new, times)
--   for each move, where times is 'frontier horizon position'.
-- Returns: {0} with nothing changed if a checkpoint was not as expected, or
--   {1, microseconds, earliest unfinished fire time or -1, horizon, tombstones
--   left, tombstones cleared, a recent time or 0, the first arrival among what
--   fired by then and is unfinished}.
local count = (#ARGV - 1) / 4
local fields = moves(2, count, 4)
if not fields then
  return {0}
end
local micros, now = clock()
for at = 2, #ARGV, 4 do
  fields[#fields + 1] = 't:' .. ARGV[at]
  fields[#fields + 1] = ARGV[at + 3]
end
if ARGV[1] ~= '0' then
  fields[#fields + 1] = 'full'
  fields[#fields + 1] = digits(now)
end
each('HSET', STATE, fields)
local horizon = summarise(call('HGET', STATE, 'sources'))

local left, cleared = call('ZCARD', TOMBSTONES), 0
if left > 0 then
  local through = ARGV[1] == '+inf' and '+inf' or digits(horizon + ARGV[1])
  local ids = call('ZRANGE', TOMBSTONES, '-inf', through, 'BYSCORE', 'LIMIT', '0', '1000')
  cleared = #ids
  if cleared > 0 then
    for i = 1, cleared do
      ids[i] = sub(ids[i], 15)
    end
    each('HDEL', ENTRIES, ids)
    call('ZREMRANGEBYRANK', TOMBSTONES, '0', digits(cleared - 1))
  end
end

-- A put-back entry is scored by its next attempt, so RETRIES has its fire time.
local earliest = tonumber(call('ZRANGE', PENDING, '0', '0', 'WITHSCORES')[2])
local recent, firstArrival = 0, 0
if earliest then
  local putBack = tonumber(call('ZRANGE', RETRIES, '0', '0', 'WITHSCORES')[2]) or math.huge
  -- Requests for the past keep the earliest time low for as long as they keep
  -- coming, though each is delivered at once. Their arrival tells them apart.
  local through = math.min(now - 1000, putBack - 1)
  if earliest <= through and call('ZCOUNT', PENDING, '-inf', digits(through)) <= 2000 then
    recent, firstArrival = through, math.huge
    for _, member in ipairs(call('ZRANGE', PENDING, '-inf', digits(through), 'BYSCORE')) do
      firstArrival = math.min(firstArrival, #member >= 6 and uint48(member, 1) or 0)
    end
  end
  earliest = math.min(earliest, putBack)
end
return {1, micros, earliest or -1, horizon, left - cleared, cleared, recent, firstArrival}
