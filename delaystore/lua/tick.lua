#!lua flags=allow-oom
-- Moves checkpoints that no write has moved, records how far each partition is
-- read, and clears tombstones that are no longer needed.
--
-- KEYS: the lanes whose overdue entries to look at.
-- ARGV: (source, expected, new, times) for each move, where times is 'frontier horizon position'.
-- Returns: {0} with nothing changed if a checkpoint was not as expected, or
--   {1, microseconds, earliest unfinished fire time or -1, horizon, tombstones
--   left, tombstones cleared, a fire time by which all other lanes are finished,
--   (lane, its earliest fire time, its first overdue arrival or 0) for those
--   that lag, unless there are more than a mark could tell apart; the first time in the notes' lane or -1;
--   when the shard was last found damaged, or 0}.
local LAGS_AFTER, MAX_LAGGING, MAX_INSPECTED = 1000, 200, 2000
local fields = moves(1, #ARGV / 4, 4)
if not fields then
  return {0}
end
checkCounts()
local micros, now = clock()
for at = 1, #ARGV, 4 do
  fields[#fields + 1] = 't:' .. ARGV[at]
  fields[#fields + 1] = ARGV[at + 3]
end
each('HSET', STATE, fields)
local horizon = summarise()

local left, cleared = call('ZCARD', TOMBSTONES), 0
local sweep, damagedAt = unpack(call('HMGET', STATE, 'sweep', 'damaged'))
local sweeping = sweep and call('ZRANGE', TOMBSTONES, SWEEPING, SWEEPING, 'BYSCORE', 'LIMIT', '0', '1')[1]
if left > 0 then
  -- A sweep still needs the shields from after its cancel-all.
  local through = math.min(horizon, sweeping and uint48(sweeping, 1) or horizon)
  local ids = call('ZRANGE', TOMBSTONES, '-inf', digits(through), 'BYSCORE', 'LIMIT', '0', '1000')
  cleared = #ids
  if cleared > 0 then
    for i = 1, cleared do
      ids[i] = sub(ids[i], 15)
    end
    each('HDEL', ENTRIES, ids)
    call('ZREMRANGEBYRANK', TOMBSTONES, '0', digits(cleared - 1))
    recordCounts()
    noteChange()
  end
end

local earliest, through, lagging = first(HEADS), now, {}
if earliest and (earliest > now - LAGS_AFTER or call('ZCOUNT', HEADS, '-inf', digits(now - LAGS_AFTER)) > MAX_LAGGING) then
  through = math.min(now, earliest - 1)
elseif earliest then
  through = now - LAGS_AFTER
  local heads = call('ZRANGE', HEADS, '-inf', digits(through), 'BYSCORE', 'WITHSCORES')
  local room = MAX_INSPECTED
  for i = 1, #heads, 2 do
    -- Requests for the past keep a lane's earliest time low for as long as they
    -- keep coming, though each is delivered at once. Their arrival tells them apart.
    local key, arrival = laneKeys[heads[i]], 0
    local overdue = key and call('ZCOUNT', key, '-inf', digits(through)) or 0
    if key and call('EXISTS', key) == 0 then
      damaged()
    elseif overdue > 0 and overdue <= room then
      room, arrival = room - overdue, math.huge
      for _, member in ipairs(call('ZRANGE', key, '0', digits(overdue - 1))) do
        arrival = math.min(arrival, #member >= 6 and uint48(member, 1) or 0)
      end
    end
    lagging[#lagging + 1] = {heads[i], tonumber(heads[i + 1]), arrival}
  end
end
-- A sweep has yet to make its notes, which belong to its cancel-all.
if sweeping then
  local arrival = uint48(sweeping, 1)
  earliest, lagging[#lagging + 1] = math.min(earliest or arrival, arrival), {NOTES_LANE, arrival, arrival}
end
return {1, micros, earliest or -1, horizon, left - cleared, cleared, through, lagging, tonumber(call('ZSCORE', HEADS, NOTES_LANE)) or -1,
  tonumber(damagedAt) or 0}
