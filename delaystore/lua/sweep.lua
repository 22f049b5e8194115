#!lua flags=allow-oom
-- Removes schedules that a cancel-all has stopped: those among the given members or, without any, the next of its label's.
-- The state's 'sweep' is there for as long as any may be left, and has how far the label has been gone through.
--
-- KEYS: lanes.
-- ARGV: how long a cancel is remembered; the most entries and bytes; the notes; then the members.
-- Returns: {1, 1 if there is more to sweep, how many were stopped with no room for a note, the given members that are not pending};
--   or with nothing changed, the lanes that it needs declared.
local fields = stateWhileLoading('format', 'sweep', 'horizon', 'full', 'rebuild', 'ahead')
local ttl, limit, room = tonumber(take()), tonumber(take()), tonumber(take())
local notes, membersAt = takeNotes(taken + 1)
local ids, tombstone, cursor = {}, nil, nil
for at = membersAt, #ARGV do
  ids[#ids + 1] = sub(ARGV[at], 15)
end

-- Returns the latest cancel-all to sweep, unless the part of the snapshot that is not loaded may have a shield against it.
local function afterSnapshot()
  local latest, all = call('ZRANGE', TOMBSTONES, SWEEPING, SWEEPING, 'BYSCORE', 'REV', 'LIMIT', '0', '1')[1], call('HGETALL', STATE)
  for i = 1, latest and #all or 0, 2 do
    local arrival = sub(all[i], 1, 2) == 'c:' and string.match(all[i + 1], ' (%d+)')
    if arrival and tonumber(arrival) > uint48(latest, 1) then
      return nil
    end
  end
  return latest
end

if #ids == 0 then
  tombstone = call('ZRANGE', TOMBSTONES, SWEEPING, SWEEPING, 'BYSCORE', 'LIMIT', '0', '1')[1]
  if not tombstone then
    call('HDEL', STATE, 'sweep')
  elseif fields[5] then
    tombstone = afterSnapshot()
  end
  if not tombstone then
    return {1, 0}
  end
  local label = sub(tombstone, 15 + #LABEL_TAG)
  local from = sub(fields[2] or '', 1, #label + 1) == label .. ',' and fields[2] or label .. ','
  for _, indexed in ipairs(call('ZRANGE', LABELS, '(' .. from, '(' .. label .. '-', 'BYLEX', 'LIMIT', '0', digits(limit))) do
    if room > 0 then
      local member = sub(indexed, #label + 2)
      ids[#ids + 1], cursor, room = sub(member, 15), indexed, room - sizeOf(member)
    end
  end
end

local stopped, absent = {}, {}
for i, entry in ipairs(#ids > 0 and call('HMGET', ENTRIES, unpack(ids)) or {}) do
  local pending = isSchedule(entry)
  local cancel = pending and cancelOf(ids[i], entry)
  if cancel then
    stopped[ids[i]] = {entry, cancel, need(laneOf(sub(entry, 2, 15) .. ids[i], targetOf(sub(entry, 24, 31))))}
  end
  if not tombstone and (cancel or not pending or sub(entry, 2, 15) .. ids[i] ~= ARGV[membersAt + i - 1]) then
    absent[#absent + 1] = ARGV[membersAt + i - 1]
  end
end
if #undeclared > 0 then
  return {UNDECLARED, undeclared}
end
checkCounts()

local full = select(2, clock()) - (fields[4] or 0) < FULL_LASTS
local _, retire, storeRetired = retirement(fields[3], fields[6])
local count, removed, unindexed, routes = 0, {}, {}, {}
for id, found in pairs(stopped) do
  local entry, cancel, lane = unpack(found)
  if not full then
    notes.stop(id, entry, cancel)
  end
  retire(id, entry, '')
  local ref = sub(entry, 24, 31)
  count, routes[ref] = count + 1, (routes[ref] or 0) - 1
  listLabels(unindexed, id, entry)
  if lane then
    table.insert(listIn(removed, lane), sub(entry, 2, 15) .. id)
  end
end
changeLanes(removed, {})
storeRetired()
each('ZREM', LABELS, unindexed)
forgetExpiries(removed)
countRoutes(routes, {})
notes.store()

if cursor then
  call('HSET', STATE, 'sweep', cursor)
elseif tombstone then
  local cancel = call('HGET', ENTRIES, sub(tombstone, 15))
  call('ZADD', TOMBSTONES, digits(kindOf(cancel) and uint48(cancel, 24) + ttl or 0), tombstone)
  call('HSET', STATE, 'sweep', '')
end
recordCounts()
noteChange()
return {1, 1, full and count or 0, absent}
