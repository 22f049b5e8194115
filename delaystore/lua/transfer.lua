#!lua flags=allow-oom
-- Sets members aside, and records why lanes wait.
--
-- KEYS: every lane named below.
-- ARGV: the lease; the number of transfers; (member, from, to, a loop's next fire time or 0) for each; the number of
--   holds; (lane, the time until which a policy holds it) for each; then (lane, trouble or '') for each lane whose trouble has changed.
-- Returns: {1, the count of finishes}, or {0} with nothing changed if the lease does not hold.
if not leaseHolds() then
  return {0}
end
checkCounts()

local transfers, changed = {}, {}
for i = 1, tonumber(take()) do
  transfers[i] = take(4)
end
for _ = 1, tonumber(take()) do
  local lane = take()
  call('HSET', HOLDS, lane, take())
  changed[lane] = {}
end
while taken < #ARGV do
  local lane, trouble = take(), take()
  if trouble == '' and isMain(lane) then
    call('HDEL', TROUBLES, lane)
  else
    call('HSET', TROUBLES, lane, trouble)
  end
  changed[lane] = {}
end
setAside(transfers, changed)
recordCounts()
-- The end of a hold must not be undone unseen.
return {1, call('HINCRBY', STATE, 'finishes', '1')}
