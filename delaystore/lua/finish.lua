#!lua flags=allow-oom
-- Removes what is done and reschedules the rest, where each is still the entry
-- that was read. It is not fenced: whoever published must be able to say so.
--
-- ARGV: how long past its timestamp a finished id is remembered; the latest
--   timestamp among the named ones that are done; the numbers of routes, done
--   members and strays; (ref, count done) for each route; the done members; the
--   strays, which have no entry; then (member, old prefix, new prefix, score,
--   fire time if it is put back or '') for each one to reschedule.
-- Returns: {the count of finishes, by which the owner notices a rollback}.
local fields = state('format', 'horizon', 'full')
local margin, routeCount, doneCount, strayCount = tonumber(ARGV[1]), tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local doneAt = 6 + 2 * routeCount
local strayAt = doneAt + doneCount
local againAt = strayAt + strayCount

local function unlist(from, count)
  if call('EXISTS', RETRIES) == 1 then
    call('ZREM', RETRIES, unpack(ARGV, from, from + count - 1))
  end
  return call('ZREM', PENDING, unpack(ARGV, from, from + count - 1))
end

if doneCount > 0 then
  -- Until every partition is read past a request, an older one that it
  -- replaced may still arrive, and only a tombstone would stop it.
  local safe = (tonumber(fields[2]) or 0) - margin
  if fields[3] and isFull(fields[3], select(2, clock())) then
    safe = math.huge
  end
  local ids, routes = {}, {}
  for i = 1, doneCount do
    ids[i] = sub(ARGV[doneAt + i - 1], 15)
  end

  if unlist(doneAt, doneCount) == doneCount and tonumber(ARGV[2]) <= safe then
    -- Every member was still there, so no entry has been replaced.
    each('HDEL', ENTRIES, ids)
    for at = 6, doneAt - 1, 2 do
      routes[ARGV[at]] = -ARGV[at + 1]
    end
  else
    local gone, entries, tombstones = {}, {}, {}
    for i, entry in ipairs(call('HMGET', ENTRIES, unpack(ids))) do
      local member, kind = ARGV[doneAt + i - 1], kindOf(entry)
      if kind and kind < FINISHED and sub(entry, 2, 15) == sub(member, 1, 14) then
        local ref, at = sub(entry, 24, 31), timestampAt(kind)
        routes[ref] = (routes[ref] or 0) - 1
        local timestamp = uint48(entry, at)
        if kind % 2 == OPAQUE or timestamp <= safe then
          gone[#gone + 1] = ids[i]
        else
          entries[#entries + 1] = ids[i]
          entries[#entries + 1] = sub(entry, 1, 22) .. string.char(FINISHED) .. sub(entry, at, at + 5)
          tombstones[#tombstones + 1] = digits(timestamp + margin)
          tombstones[#tombstones + 1] = member
        end
      end
    end
    each('HDEL', ENTRIES, gone)
    each('HSET', ENTRIES, entries)
    each('ZADD', TOMBSTONES, tombstones)
  end
  countRoutes(routes, {})
end

if strayCount > 0 then
  unlist(strayAt, strayCount)
end

if againAt <= #ARGV then
  local ids, entries, schedules, retries, recovered = {}, {}, {}, {}, {}
  for at = againAt, #ARGV, 5 do
    ids[#ids + 1] = sub(ARGV[at], 15)
  end
  for i, entry in ipairs(call('HMGET', ENTRIES, unpack(ids))) do
    local member, old, new, score, fireAt = unpack(ARGV, againAt + 5 * i - 5, againAt + 5 * i - 1)
    if entry and sub(entry, 1, #old) == old then
      entries[#entries + 1] = ids[i]
      entries[#entries + 1] = new .. sub(entry, #old + 1)
      schedules[#schedules + 1] = score
      schedules[#schedules + 1] = member
      if fireAt ~= '' then
        retries[#retries + 1] = fireAt
        retries[#retries + 1] = member
      else
        recovered[#recovered + 1] = member
      end
    end
  end
  each('HSET', ENTRIES, entries)
  each('ZADD', PENDING, schedules)
  each('ZADD', RETRIES, retries)
  each('ZREM', RETRIES, recovered)
end

-- A stray's route is unknown, so its count is put right once the shard is empty.
if call('EXISTS', PENDING) == 0 then
  call('DEL', ROUTES)
end
return {call('HINCRBY', STATE, 'finishes', '1')}
