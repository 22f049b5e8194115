#!lua
-- Stores schedules and tombstones, and moves the checkpoints past them. It has
-- no allow-oom flag, so a full Redis refuses it whole.
--
-- ARGV: the numbers of moves, routes and changes; (source, expected, new) for
--   each move; (ref, name) for each route; then all ids, all entries, all scores.
-- Returns: {1}, or {0} with nothing changed if a checkpoint was not as expected.
local moveCount, routeCount, count = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local checkpoints = moves(4, moveCount, 3)
if not checkpoints then
  return {0}
end

local at, names = 4 + 3 * moveCount, {}
for _ = 1, routeCount do
  names[ARGV[at]] = ARGV[at + 1]
  at = at + 2
end

local function supersedes(new, old)
  local newKind, oldKind = byte(new, 23), byte(old, 23)
  if sub(new, 16, 22) == sub(old, 16, 22) then
    -- Checkpoints let a partition's requests in only once, and in order.
    return sub(new, 2, 13) ~= sub(old, 2, 13)
  end
  local newTime, oldTime = uint48(new, timestampAt(newKind)), uint48(old, timestampAt(oldKind))
  if newTime ~= oldTime then
    return newTime > oldTime
  end
  if (newKind == CANCEL) ~= (oldKind == CANCEL) then
    return newKind == CANCEL
  end
  -- Either may win, so long as it is the same one in any order of reading.
  -- Lua compares strings by the server's locale, so bytes are compared here.
  for i = 16, 22 do
    if byte(new, i) ~= byte(old, i) then
      return byte(new, i) > byte(old, i)
    end
  end
end

-- A cancel beats every schedule of its millisecond on other partitions, even
-- once another request of that millisecond has taken its place. So it leaves a
-- second tombstone, the witness, until every partition is read past it.
local function lostToWitness(id, new, old)
  local newKind, oldKind = byte(new, 23), byte(old, 23)
  local time = uint48(new, timestampAt(newKind))
  if time ~= uint48(old, timestampAt(oldKind)) or newKind == CANCEL and oldKind ~= CANCEL then
    return false
  end
  id = string.rep('\0', 256) .. id -- longer than any id that a producer can choose
  local found = call('HGET', ENTRIES, id)
  local witness = kindOf(found) and uint48(found, 24) == time and found
  for _, request in ipairs({old, new}) do
    if byte(request, 23) == CANCEL then
      witness = witness or request
      if sub(witness, 16, 22) ~= sub(request, 16, 22) then
        -- Cancels from two partitions spare none, so it stands for no partition.
        witness = sub(witness, 1, 15) .. string.rep('\0', 7) .. sub(witness, 23)
      end
    end
  end
  if witness and witness ~= found then
    if found then
      call('ZREM', TOMBSTONES, sub(found, 2, 15) .. id)
    end
    call('HSET', ENTRIES, id, witness)
    call('ZADD', TOMBSTONES, digits(time + 1000), sub(witness, 2, 15) .. id)
  end
  return witness and newKind ~= CANCEL and sub(witness, 16, 22) ~= sub(new, 16, 22)
end

-- An id may come twice in one batch, so the winners are settled first.
local stored = call('HMGET', ENTRIES, unpack(ARGV, at, at + count - 1))
local winners, entryAt, scoreAt = {}, at + count - 1, at + 2 * count - 1
for i = 1, count do
  local id = ARGV[at + i - 1]
  local rival = winners[id]
  rival = rival and ARGV[entryAt + rival] or stored[i]
  if not (rival and kindOf(rival)) or not lostToWitness(id, ARGV[entryAt + i], rival) and supersedes(ARGV[entryAt + i], rival) then
    winners[id] = i
  end
end

local entries, schedules, tombstones, oldSchedules, oldTombstones, routes = {}, {}, {}, {}, {}, {}
local entryCount, scheduleCount, tombstoneCount = 0, 0, 0
for i = 1, count do
  local id = ARGV[at + i - 1]
  if winners[id] == i then
    local entry, old = ARGV[entryAt + i], stored[i]
    local member = sub(entry, 2, 15) .. id
    entries[entryCount + 1], entries[entryCount + 2], entryCount = id, entry, entryCount + 2
    if byte(entry, 23) < FINISHED then
      schedules[scheduleCount + 1], schedules[scheduleCount + 2], scheduleCount = ARGV[scoreAt + i], member, scheduleCount + 2
      local ref = sub(entry, 24, 31)
      routes[ref] = (routes[ref] or 0) + 1
    else
      tombstones[tombstoneCount + 1], tombstones[tombstoneCount + 2], tombstoneCount = ARGV[scoreAt + i], member, tombstoneCount + 2
    end
    local oldKind = old and kindOf(old)
    if oldKind and oldKind < FINISHED then
      oldSchedules[#oldSchedules + 1] = sub(old, 2, 15) .. id
      local ref = sub(old, 24, 31)
      routes[ref] = (routes[ref] or 0) - 1
    elseif oldKind then
      oldTombstones[#oldTombstones + 1] = sub(old, 2, 15) .. id
    end
  end
end

-- A script that fails is not rolled back, so the checkpoints come last.
each('HSET', ENTRIES, entries)
each('ZREM', PENDING, oldSchedules)
each('ZREM', RETRIES, oldSchedules)
each('ZREM', TOMBSTONES, oldTombstones)
each('ZADD', PENDING, schedules)
each('ZADD', TOMBSTONES, tombstones)
countRoutes(routes, names)
each('HSET', STATE, checkpoints)
return {1}
