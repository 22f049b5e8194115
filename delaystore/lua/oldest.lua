#!lua flags=no-writes
-- Finds the earliest request in a run of pending members.
--
-- ARGV: the first and the last rank.
-- Returns: {the member that arrived first, or ''}.
state('format')
local oldest, earliest = '', math.huge
for _, member in ipairs(call('ZRANGE', PENDING, ARGV[1], ARGV[2])) do
  local arrival = #member > 14 and uint48(member, 1) or math.huge
  if arrival < earliest then
    oldest, earliest = member, arrival
  end
end
return {oldest}
