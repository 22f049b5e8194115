-- The part of a finish that moves loops on.

-- A request has stopped the entry while it was being sent, so its note must say what went after all.
local function amendNote(member, newPrefix)
  local note = call('HGET', ENTRIES, NOTE_TAG .. member)
  if isSchedule(note) then
    call('HSET', ENTRIES, NOTE_TAG .. member, note .. string.char(#newPrefix) .. newPrefix)
  end
end

-- Takes (lane, member, old prefix, new prefix, fire time, expiry or 0, target) for each loop. Returns what to store: the entries,
-- the members by lane and the expiries; then the loops in lanes that are set aside, and whether any was no longer the entry that was read.
local function advanceLoops(loops)
  local entries, added, expiries, asideLoops, anyMissing = {}, {}, {}, {}, false
  for _, loop in ipairs(loops) do
    local lane, member, old, new, fireAt, expiresAt, target = unpack(loop)
    local entry = call('HGET', ENTRIES, sub(member, 15))
    local isAsRead = entry and sub(entry, 1, #old) == old
    if lane ~= target then
      -- A late finish must not move an occurrence that the shard's owner may have in hand.
      listIn(asideLoops, lane)[member] = isAsRead and target
    end
    if isAsRead then
      table.insert(entries, sub(member, 15))
      table.insert(entries, new .. sub(entry, #old + 1))
      table.insert(listIn(added, lane), fireAt)
      table.insert(added[lane], member)
      if expiresAt ~= '0' then
        table.insert(expiries, expiresAt)
        table.insert(expiries, member)
      end
    else
      anyMissing = true
      amendNote(member, new)
    end
  end
  return entries, added, expiries, asideLoops, anyMissing
end

-- A partition's lane holds what goes before that partition's entries in the main lane. So a loop goes
-- back from it once it has nothing behind it, and from a lane for dead letters at once.
local function returnLoops(asideLoops)
  for lane, targets in pairs(asideLoops) do
    local function goBack(member, score)
      return score and targets[member] and changeLanes({[lane] = {member}}, {[targets[member]] = {score, member}})
    end
    if string.find(lane, '/%d') then
      repeat until not goBack(unpack(call('ZRANGE', laneKeys[lane], '-1', '-1', 'WITHSCORES')))
    else
      for member in pairs(targets) do
        goBack(member, call('ZSCORE', laneKeys[lane], member))
      end
    end
  end
end
