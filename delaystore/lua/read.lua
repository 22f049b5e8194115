#!lua flags=no-writes
-- Returns due members without removing them, so that a lost reply loses nothing.
-- Unless it is forced, it first makes sure that it was given every lane that is due.
--
-- KEYS: the lanes that it may read.
-- ARGV: the lease; a time that the frontier has to pass;
--   the time up to which the cancel guard has stopped waiting; how far past the present to read;
--   the most entries; the most bytes; the turn; '1' to force it; '1' to return the entries too; the number
--   of busy lanes, and those; then (lane, the most entries, count, members to pass over) for each lane given.
-- Returns: {0} if the lease does not hold; or {1, microseconds, the latest fire time
--   allowed, when there is more to read or -1, the first expiry or -1, the lanes to force it with if it
--   has read nothing for want of one, 1 if yet more are due, the size of an entry that was too large or 0,
--   (lane, its trouble, members read, the fire time of the first that is left or -1) for each lane,
--   members, entries, route refs and names, the count of finishes, 1 if a cancel-all is being swept, 1 if it has had an ensure}.
local MAX_LANES, LATEST_LANES = 80, 20
local holds, frontier, finishes, sweep, ensured = leaseHolds()
if not holds then
  return {0}
end

local micros, now = clock()
local caughtUp = frontier >= tonumber(take())
local allowed = math.max(caughtUp and frontier + TIMELY or 0, tonumber(take()))
if frontier == HOLD then
  allowed = HOLD
end
local through = digits(math.min(now + take(), allowed))
local room, maxBytes, turn = tonumber(take()), tonumber(take()), tonumber(take())
local forced, withEntries = take() == '1', take() == '1'
-- What a lost key leaves would pass for strays or damaged entries, though a rebuild gives them back whole.
-- The next script that may write closes the shard.
if withEntries and not countsAgree() then
  error(REBUILDING)
end
local passed, passedCount = {}, tonumber(take())
for _ = 1, passedCount do
  passed[take()] = true
end

local lanes, members, count, bytes, next, large = {}, {}, 0, maxBytes, math.huge, 0
local anyTrouble = call('EXISTS', TROUBLES) == 1

-- Takes a lane's first entries. What it leaves of its share goes to the lanes after it.
local function readLane(lane, most, skipped, lanesLeft)
  local key, trouble = laneKeys[lane], anyTrouble and call('HGET', TROUBLES, lane) or ''
  local limit, floor = math.min(most, math.ceil((room - count) / lanesLeft)), bytes - bytes / lanesLeft
  if retryAt(trouble) > 0 then
    if #skipped > 0 then
      return -- its one attempt is under way
    end
    limit = math.min(limit, 1)
  end
  local skip, before, rank = {}, count, 0
  for _, member in ipairs(skipped) do
    skip[member] = true
  end
  for _, member in ipairs(call('ZRANGE', key, '-inf', through, 'BYSCORE', 'LIMIT', '0', digits(limit + #skipped))) do
    if not skip[member] then
      local size = sizeOf(member)
      if size > maxBytes then
        large, rank = math.max(large, size), nil
        break
      elseif count - before == limit or bytes <= floor then
        break
      end
      count, bytes = count + 1, bytes - size
      members[count] = member
    end
    rank = rank + 1
  end
  local following = rank and tonumber(call('ZRANGE', key, digits(rank), digits(rank), 'WITHSCORES')[2])
  if following and retryAt(trouble) == 0 then
    next = math.min(next, following)
  end
  lanes[#lanes + 1] = {lane, trouble, count - before, following or rank and -1 or 0}
end

-- Of too many lanes, each turn has some, and all have those that fell due last: they are no part of the crowd.
local function dueLanes(total)
  if total <= MAX_LANES then
    return total > 0 and call('ZRANGE', TURNS, '0', digits(total - 1)) or {}
  end
  local share, others = MAX_LANES - LATEST_LANES, total - LATEST_LANES
  local from = turn % math.ceil(others / share) * share
  local due = call('ZRANGE', TURNS, digits(from), digits(math.min(from + share, others) - 1))
  for _, lane in ipairs(call('ZRANGE', TURNS, digits(others), digits(total - 1))) do
    due[#due + 1] = lane
  end
  return due
end

local given, due = {}, {}
for _ = FIXED_KEYS + 1, #KEYS do
  local lane = take()
  given[lane] = {tonumber(take())}
  given[lane][2] = take(tonumber(take()))
  if forced and not passed[lane] and (tonumber(call('ZSCORE', TURNS, lane) or '') or math.huge) <= tonumber(through) then
    due[#due + 1] = lane
  end
end
local total = not forced and maxBytes > 0 and call('ZCOUNT', TURNS, '-inf', through) or 0
local unserved = total > MAX_LANES
for _, lane in ipairs(dueLanes(total)) do
  if not passed[lane] then
    due[#due + 1], unserved = lane, unserved or not given[lane]
  end
end
-- The lane that has waited longest goes last, where it gets what the others leave.
for lanesLeft = unserved and 0 or #due, 1, -1 do
  local lane = due[lanesLeft]
  passed[lane], passedCount = true, passedCount + 1
  readLane(lane, given[lane][1], given[lane][2], lanesLeft)
end

local turns = call('ZRANGE', TURNS, '0', digits(passedCount), 'WITHSCORES')
for i = 1, #turns, 2 do
  if not passed[turns[i]] then
    next = math.min(next, tonumber(turns[i + 1]))
  end
end

local entries, routes, seen = {}, {}, {}
for i = 1, withEntries and count or 0 do
  entries[i] = call('HGET', ENTRIES, sub(members[i], 15)) or ''
  local ref = sub(entries[i], 24, 31)
  if not seen[ref] then
    seen[ref] = true
    routes[#routes + 1] = ref
    routes[#routes + 1] = call('HGET', ROUTES, 'n' .. ref) or ''
  end
end
return {
  1, micros, allowed, next < math.huge and next or -1, first(EXPIRIES) or -1, unserved and due or {}, total > MAX_LANES and 1 or 0,
  math.ceil(large), lanes, members, entries, routes, finishes, sweep and 1 or 0, ensured and 1 or 0,
}
