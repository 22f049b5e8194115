#!lua flags=allow-oom
-- Removes what is done and moves loops on, where each is still the entry that
-- was read. It is not fenced: whoever published must be able to say so.
-- Only a lease that holds is counted, so that no later finish can hide a rollback.
--
-- KEYS: the lanes that the members were read from.
-- ARGV: the lease; the position in the journal, or ''; how many of these the journal names;
--   the number of schedules that keep their definitions, and (member, definition) for each; '1' if any has labels;
--   the latest timestamp among the named ones that are done; the number of sources, and
--   (source, highest offset) of the opaque or journaled ones; the number of groups;
--   (target, route ref or '' for strays, count, members) for each group; then
--   (target, member, old prefix, new prefix, fire time, expiry or 0) for each loop.
-- Returns: {1, the count of finishes, by which the owner notices a rollback, the
--   lanes that are set aside and may still hold a loop, those that are now
--   empty}; or with nothing changed, the lanes that it needs declared.
local holds = leaseHolds()
local position, journaled, definitions = take(), take(), {}
for _ = 1, tonumber(take()) do
  local member = take()
  definitions[member] = take()
end
local anyLabels = take() == '1'
local fields = state('format', 'horizon', 'ahead')
local latestNamed = tonumber(take())

-- A rebuild keeps entries from beyond the checkpoints. One that goes before its request is read again needs a tombstone, opaque or not.
local unread = false
for _ = 1, tonumber(take()) do
  local checkpoint = string.match(call('HGET', STATE, 'c:' .. take()) or '0', '%d+')
  unread = tonumber(take()) >= tonumber(checkpoint) or unread
end

-- Returns the entry's kind if it is the schedule that the member stands for.
local function indexes(member, entry)
  local kind = kindOf(entry)
  return kind and kind < FINISHED and sub(entry, 2, 15) == sub(member, 1, 14) and kind
end

local done, ids, routes, removed, strays = {}, {}, {}, {}, {}
for _ = 1, tonumber(take()) do
  local target, ref = take(), take()
  local members = take(tonumber(take()))
  if ref == '' then
    for _, member in ipairs(members) do
      -- A rebuild may have given a stray its entry back.
      if not indexes(member, call('HGET', ENTRIES, sub(member, 15))) then
        table.insert(listIn(strays, need(laneOf(member, target))), member)
      end
    end
  else
    local before = #done
    for i = 1, #members do
      done[before + i], ids[before + i] = members[i], sub(members[i], 15)
    end
    if anyAside or removed[target] then
      for _, member in ipairs(members) do
        table.insert(listIn(removed, need(laneOf(member, target))), member)
      end
    else
      removed[need(target)] = members
    end
    routes[ref] = (routes[ref] or 0) - #members
  end
end
local loops = {}
while taken < #ARGV do
  local loop = take(6)
  loops[#loops + 1], loop[7] = loop, need(loop[1])
  loop[1] = need(laneOf(loop[2], loop[1]))
end
if #undeclared > 0 then
  return {UNDECLARED, undeclared}
end
checkCounts()

local entries, added, expiries, asideLoops, anyMissing = advanceLoops(loops)

-- If every member was still there, no entry has been replaced, and none need be looked at.
local safe, retire, storeRetired = retirement(fields[2], fields[3])
local whole = changeLanes(removed, added) >= #done
if not whole or (unread or latestNamed > safe or anyLabels or next(definitions)) and #done > 0 then
  local unindexed = {}
  routes = {}
  for i, entry in ipairs(call('HMGET', ENTRIES, unpack(ids))) do
    local member, kind = done[i], indexes(done[i], entry)
    if kind then
      local ref = sub(entry, 24, 31)
      routes[ref] = (routes[ref] or 0) - 1
      if anyLabels then
        listLabels(unindexed, ids[i], entry)
      end
      retire(ids[i], entry, definitions[member] or '', kind % 2 == OPAQUE and not unread)
    else
      amendNote(member, '')
    end
  end
  storeRetired()
  each('ZREM', LABELS, unindexed)
else
  each('HDEL', ENTRIES, ids)
end
each('HSET', ENTRIES, entries)
countRoutes(routes, {})
changeLanes(strays, {})
forgetExpiries(removed)
forgetExpiries(strays)
each('ZADD', EXPIRIES, expiries)

returnLoops(asideLoops)
local stillAside, emptied = {}, {}
for lane, key in pairs(laneKeys) do
  if not isMain(lane) then
    local exists = call('EXISTS', key) == 1
    if not exists or asideLoops[lane] then
      table.insert(exists and stillAside or emptied, lane)
    end
  end
end

-- A stray's route and labels are unknown, so they are put right once the shard is empty.
if call('EXISTS', HEADS) == 0 and call('HLEN', ENTRIES) == call('ZCARD', TOMBSTONES) then
  call('DEL', ROUTES, LABELS)
end
recordCounts()
noteChange()

-- Redis has gone back to before it stored one of these. Intake will store it again, and only the journal can then stop it.
if journaled ~= '0' and unread and (anyMissing or not whole) then
  call('HDEL', STATE, 'owner')
  holds = false
end
if holds and position ~= '' then
  call('HSET', STATE, 'journal', position)
end
if journaled ~= '0' then
  call('HINCRBY', STATE, 'journaled', journaled)
end
return {1, holds and call('HINCRBY', STATE, 'finishes', '1') or 0, stillAside, emptied}
