#!lua flags=no-writes
-- Returns a bounded run of members from each of some lanes.
--
-- KEYS: the lanes.
-- ARGV: the score and the member to start after; the last score; the most
--   members from one lane, which is also when to look at no further lane.
-- Returns: {microseconds, members and scores for each lane looked at}.
anyState('format')
local score, after, last, limit = take(), take(), take(), tonumber(take())

-- Lua compares strings by the server's locale, and a sorted set by bytes.
local function follows(member)
  for i = 1, math.min(#member, #after) do
    if byte(member, i) ~= byte(after, i) then
      return byte(member, i) > byte(after, i)
    end
  end
  return #member > #after
end

-- The member to start after may be gone, and a million others may share its
-- score, so its rank is found by bisection.
local function start(key)
  local low = call('ZCOUNT', key, '-inf', '(' .. score)
  local high = after == '' and low or call('ZCOUNT', key, '-inf', score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if follows(call('ZRANGE', key, digits(middle), digits(middle))[1]) then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end

local runs, total = {}, 0
while #runs < #KEYS - FIXED_KEYS and total < limit do
  local key = KEYS[FIXED_KEYS + 1 + #runs]
  local from = start(key)
  local count = math.min(call('ZCOUNT', key, '-inf', last) - from, limit)
  runs[#runs + 1] = count > 0 and call('ZRANGE', key, digits(from), digits(from + count - 1), 'WITHSCORES') or {}
  total = total + math.max(count, 0)
end
return {(clock()), runs}
