#!lua flags=allow-oom
-- Looks for a lost lane, which no other script would notice before it is next used.
--
-- KEYS: lanes.
-- ARGV: the turn, which chooses among the lanes if there are too many for one script.
-- Returns: {1}, or the lanes that it needs declared.
local MAX_LANES = 128
state('format')
local total = call('ZCARD', HEADS)
local from = total > MAX_LANES and take() % math.ceil(total / MAX_LANES) * MAX_LANES or 0
local lanes = call('ZRANGE', HEADS, digits(from), digits(from + MAX_LANES - 1))
for _, lane in ipairs(lanes) do
  need(lane)
end
if #undeclared > 0 then
  return {UNDECLARED, undeclared}
end
checkCounts()

local members = call('ZCARD', TOMBSTONES)
for _, lane in ipairs(lanes) do
  checkLane(lane)
  members = members + call('ZCARD', laneKeys[lane])
end
if total <= MAX_LANES and members ~= call('HLEN', ENTRIES) then
  damaged()
end
return {1}
