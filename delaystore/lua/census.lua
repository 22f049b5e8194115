#!lua flags=no-writes
-- Describes some lanes, without looking at any entry.
--
-- KEYS: the lanes.
-- ARGV: times.
-- Returns: {(entries, how many are before each time, the first fire time, that entry's arrival, the
--   lane's trouble, the time until which a policy holds it) for each lane}.
anyState('format')
local lanes, anyHeld = {}, call('EXISTS', TROUBLES, HOLDS) > 0
for i = FIXED_KEYS + 1, #KEYS do
  local lane, before = anyHeld and string.match(KEYS[i], '}:due:(.*)'), {}
  local head, member = first(KEYS[i])
  for t = 1, #ARGV do
    before[t] = head and head < tonumber(ARGV[t]) and call('ZCOUNT', KEYS[i], '-inf', '(' .. ARGV[t]) or 0
  end
  lanes[#lanes + 1] = {
    call('ZCARD', KEYS[i]), before, head or 0, head and #member >= 6 and uint48(member, 1) or 0,
    lane and call('HGET', TROUBLES, lane) or '', lane and tonumber(call('HGET', HOLDS, lane) or '0') or 0,
  }
end
return lanes
