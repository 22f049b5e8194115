#!lua flags=no-writes
-- Counts a label's members by bisection, since the bridge may not be allowed ZLEXCOUNT.
--
-- ARGV: the bounds of its members in the index.
-- Returns: {the count}.
state('format')

-- Lua's own order of strings is the locale's.
local function isBefore(member, bound)
  for i = 1, #bound do
    local a, b = byte(member, i) or -1, byte(bound, i)
    if a ~= b then
      return a < b
    end
  end
  return false
end

local function rank(bound)
  local low, high = 0, call('ZCARD', LABELS)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if isBefore(call('ZRANGE', LABELS, digits(middle), digits(middle))[1], bound) then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

return {rank(ARGV[2]) - rank(ARGV[1])}
