-- Shared by the scripts that store schedules and tombstones.

-- Stores the changes that win. Their arguments begin at `at`: the numbers of routes and changes; (ref, name)
-- for each route; then all ids, all entries, all scores; then (which change, when it expires) for those that do,
-- and (which change, '') for those with labels and each cancel-all.
-- `beats(id, new, old)` chooses between two entries,
-- and is nil for entries that are stored and lack only their members. `dropped`, if given, marks changes to pass over,
-- and `notes` hears what becomes of each.
-- Returns false, with nothing changed, if it needs more lanes declared.
local function storeChanges(at, beats, dropped, notes)
  local routeCount, count, names = tonumber(ARGV[at]), tonumber(ARGV[at + 1]), {}
  at = at + 2
  for _ = 1, routeCount do
    names[ARGV[at]] = ARGV[at + 1]
    at = at + 2
  end

  local stored, oldLanes = beats and count > 0 and call('HMGET', ENTRIES, unpack(ARGV, at, at + count - 1)) or {}, {}
  for i = 1, count do
    local old = stored[i]
    if old and isSchedule(old) then
      oldLanes[i] = need(laneOf(sub(old, 2, 15) .. ARGV[at + i - 1], targetOf(sub(old, 24, 31))))
    end
  end
  if #undeclared > 0 then
    return false
  end
  checkCounts()

  -- Reading ahead has not checked these against the requests that it has passed.
  if call('HDEL', STATE, 'ahead') == 1 then
    forget(STATE, '^[ap]:')
    summarise()
  end

  -- An id may come twice in one batch, so the winners are settled first.
  local winners, entryAt, scoreAt = {}, at + count - 1, at + 2 * count - 1
  for i = 1, count do
    local id = ARGV[at + i - 1]
    local rival = winners[id]
    rival = rival and ARGV[entryAt + rival] or stored[i]
    local new, window = ARGV[entryAt + i], dropped and dropped[i]
    if not window then
      rival = rival and kindOf(rival) and rival
      local won, witness = not rival, nil
      if rival and beats then
        won, witness = beats(id, new, rival)
      end
      winners[id] = won and i or winners[id]
      if notes and (rival or #new == TOMBSTONE_BYTES) then
        notes.meet(i, id, new, witness or rival, won, names)
      end
    elseif window ~= true then
      notes.ignore(i, id, new, window, names)
    end
  end

  local entries, tombstones, oldTombstones, routes, added, removed, lanesByRef = {}, {}, {}, {}, {}, {}, {}
  for ref, name in pairs(names) do
    lanesByRef[ref] = listIn(added, string.match(name, '^%S*'))
  end
  local entryCount, unindexed = 0, {}
  for i = 1, count do
    local id = ARGV[at + i - 1]
    if winners[id] == i then
      local entry, old = ARGV[entryAt + i], stored[i]
      entries[entryCount + 1], entries[entryCount + 2], entryCount = id, entry, entryCount + 2
      local list = tombstones
      if byte(entry, 23) < FINISHED then
        local ref = sub(entry, 24, 31)
        list, routes[ref] = lanesByRef[ref], (routes[ref] or 0) + 1
      end
      local length = #list
      list[length + 1], list[length + 2] = ARGV[scoreAt + i], sub(entry, 2, 15) .. id
      local oldKind = old and kindOf(old)
      if oldKind and oldKind >= FINISHED then
        oldTombstones[#oldTombstones + 1] = sub(old, 2, 15) .. id
      elseif oldKind then
        local ref = sub(old, 24, 31)
        routes[ref] = (routes[ref] or 0) - 1
        listLabels(unindexed, id, old)
        if oldLanes[i] then
          table.insert(listIn(removed, oldLanes[i]), sub(old, 2, 15) .. id)
        end
      end
    end
  end

  local expiries, labelled = {}, {}
  for pair = scoreAt + count + 1, #ARGV, 2 do
    local i = tonumber(ARGV[pair])
    local won = winners[ARGV[at + i - 1]] == i
    if ARGV[pair + 1] == '' then
      -- A cancel-all that has lost a tie is a witness, and may stop more than the winner.
      labelled[#labelled + 1] = (won or byte(ARGV[entryAt + i], 23) == CANCEL) and i or nil
    elseif won then
      table.insert(expiries, ARGV[pair + 1])
      table.insert(expiries, sub(ARGV[entryAt + i], 2, 15) .. ARGV[at + i - 1])
    end
  end

  changeLanes(removed, added)
  each('HSET', ENTRIES, entries)
  forgetExpiries(removed)
  each('ZADD', EXPIRIES, expiries)
  each('ZREM', TOMBSTONES, oldTombstones)
  each('ZADD', TOMBSTONES, tombstones)
  countRoutes(routes, names)

  -- A schedule may be read after a cancel-all from another partition that stops it.
  local indexed = {}
  for _, i in ipairs(labelled) do
    local id, entry = ARGV[at + i - 1], ARGV[entryAt + i]
    if byte(entry, 23) < FINISHED then
      listLabels(indexed, id, entry, '0')
      entry, id = cancelOf(id, entry)
    end
    if entry then
      askForSweep(id)
    end
  end
  each('ZREM', LABELS, unindexed)
  each('ZADD', LABELS, indexed)
  recordCounts()
  return true
end
