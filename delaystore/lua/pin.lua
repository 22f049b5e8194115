#!lua flags=allow-oom
-- Holds the shard's horizon while a snapshot scans it. A tombstone that went unseen meanwhile
-- would let an older request come back when the log is replayed from the snapshot's checkpoints.
--
-- ARGV: the owner; the snapshot's token; '1' to begin; for how many milliseconds to hold it, or 0 to let go.
-- Returns: {1, milliseconds, the state hash}, or {0} if the shard has another owner or the hold has lapsed.
local fields = state('format', 'owner', 'pin', 'horizon', 'changed', 'unsaved')
local owner, token, begins, lasts = take(), take(), take() == '1', tonumber(take())
local holder, horizon = string.match(fields[3] or '', '^(%S+) (%d+)')
if fields[2] ~= owner or holder ~= token and not begins then
  return {0}
end
checkCounts()

local now = select(2, clock())
if holder ~= token then
  -- What has changed until now stays unsaved until a snapshot is whole.
  if fields[5] and not fields[6] then
    call('HSET', STATE, 'unsaved', fields[5])
  end
  call('HDEL', STATE, 'changed')
  horizon = fields[4] or '0'
end
if lasts > 0 then
  call('HSET', STATE, 'pin', token .. ' ' .. horizon .. ' ' .. digits(now + lasts))
else
  call('HDEL', STATE, 'pin')
end
return {1, now, begins and call('HGETALL', STATE) or {}}
