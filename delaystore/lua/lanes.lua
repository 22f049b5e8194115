-- Shared by the scripts that change lanes.

-- A script may find that it needs a lane whose key it was not given. It then
-- changes nothing and returns {UNDECLARED, lanes}, to be called again with them.
local UNDECLARED, undeclared, asked = -1, {}, {}
local function need(lane)
  if lane and not laneKeys[lane] and not asked[lane] then
    undeclared[#undeclared + 1], asked[lane] = lane, true
  end
  return lane
end

local anyAside = call('EXISTS', ASIDE) == 1
local function laneOf(member, target)
  return anyAside and call('HGET', ASIDE, member) or target
end

local function isMain(lane)
  return not string.find(lane, '/', 1, true)
end

local function listIn(lists, lane)
  lists[lane] = lists[lane] or {}
  return lists[lane]
end

-- A lane that is listed and missing was lost. One that is not listed was left behind by a rebuild.
local function checkLane(lane)
  local listed, exists = call('ZSCORE', HEADS, lane), call('EXISTS', laneKeys[lane]) == 1
  if listed and not exists then
    damaged()
  elseif exists and not listed then
    call('DEL', laneKeys[lane])
  end
end

-- Brings HEADS and TURNS up to date for the lanes.
local function reindex(lanes)
  local heads, turns, emptied, anyHeld = {}, {}, {}, call('EXISTS', TROUBLES, HOLDS) > 0
  for _, lane in ipairs(lanes) do
    local head, length = call('ZRANGE', laneKeys[lane], '0', '0', 'WITHSCORES')[2], #heads
    if head then
      local held = anyHeld and math.max(retryAt(call('HGET', TROUBLES, lane)), tonumber(call('HGET', HOLDS, lane) or '0')) or 0
      heads[length + 1], heads[length + 2] = head, lane
      turns[length + 1], turns[length + 2] = held > tonumber(head) and digits(held) or head, lane
    else
      emptied[#emptied + 1] = lane
    end
  end
  each('ZADD', TURNS, turns)
  each('ZREM', TURNS, emptied)
  if anyHeld then
    each('HDEL', TROUBLES, emptied)
    each('HDEL', HOLDS, emptied)
  end
  each('ZADD', HEADS, heads)
  each('ZREM', HEADS, emptied)
end

-- Takes members out of lanes, and then puts (score, member) pairs into lanes.
-- Both are lists by lane. Returns how many members were there to be taken out.
-- A lost lane ends the script, so call this before entries change: a rebuild would keep them without their notes.
local function changeLanes(removed, added)
  local lanes, found = {}, 0
  for _, lists in ipairs({removed, added}) do
    for lane in pairs(lists) do
      if lists == removed or not removed[lane] then
        lanes[#lanes + 1] = lane
        checkLane(lane)
      end
    end
  end
  if #lanes == 0 then
    return 0
  end
  for lane, members in pairs(removed) do
    found = found + each('ZREM', laneKeys[lane], members)
    if not isMain(lane) then
      each('HDEL', ASIDE, members)
    end
  end
  for lane, scored in pairs(added) do
    each('ZADD', laneKeys[lane], scored)
  end
  reindex(lanes)
  return found
end

-- Takes members, listed by lane, out of the index of expiries.
local function forgetExpiries(lists)
  if next(lists) and call('EXISTS', EXPIRIES) == 1 then
    for _, members in pairs(lists) do
      each('ZREM', EXPIRIES, members)
    end
  end
end
