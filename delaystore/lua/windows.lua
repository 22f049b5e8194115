-- Shared by the scripts that judge requests with delay-unique-for. A window is a cancel's
-- tombstone with the version of the request that opened it, and its end for a timestamp.

-- The request that opened a window knows it for its own, though its arrival may differ in a replay.
local function isOwn(found, new)
  return sub(found, 8, 14) == sub(new, 8, 14) and sub(found, 16, TOMBSTONE_BYTES) == sub(new, 16)
end

-- Returns the window that judges a request, whose timestamp is `opens` and whose own window is `new`, or nil.
--
-- A rebuild may keep a window from after its checkpoints. As a rule it has the earlier requests ignored, for they would
-- only be replaced. One of size class 0 may have replaced nothing, so it leaves them to the earlier window that follows it.
local function judgeOf(found, new, opens)
  if kindOf(found) ~= CANCEL then
    return nil
  end
  local earlier = tonumber(opens) < uint48(found, 2)
  if samePartition(found, new) then
    earlier = uint48(new, 8) <= uint48(found, 8)
  end
  if earlier and byte(found, 15) == 0 then
    return judgeOf(sub(found, TOMBSTONE_BYTES + 1, 2 * TOMBSTONE_BYTES), new, opens)
  end
  return found
end

-- Reports whether `found` has that request ignored.
local function shutsOut(found, new, opens)
  local judge = judgeOf(found, new, opens)
  return judge ~= nil and tonumber(opens) < uint48(judge, 24) and not isOwn(found, new) and not isOwn(judge, new)
end

-- Returns the bytes and the score to store for a request that `found` has let in.
local function open(found, new, opens, score)
  if kindOf(found) ~= CANCEL then
    return {new, score}
  end
  local judge = judgeOf(found, new, opens)
  -- This comes first, since a replay from the snapshot's checkpoints will need the window that held then.
  if judge and byte(new, 15) == 0 then
    local snapshot = string.match(call('HGET', STATE, 'pin') or '', '^%S+')
    if snapshot then
      local keepsIt = sub(found, 2 * TOMBSTONE_BYTES + 1) == snapshot
      return {new .. (keepsIt and sub(found, TOMBSTONE_BYTES + 1) or sub(judge, 1, TOMBSTONE_BYTES) .. snapshot), score}
    end
  end
  -- A later window stays, so that its request is let in again whatever the log has lost. Between partitions, the longer one does,
  -- unless a snapshot is being taken.
  local foundIsLater, outlasts = judge ~= found and not isOwn(found, new), uint48(found, 24) - uint48(new, 24)
  if foundIsLater and (outlasts >= 0 or samePartition(found, new)) then
    return {sub(found, 1, TOMBSTONE_BYTES) .. new, digits(score + math.max(0, outlasts))}
  end
  return {new, score}
end

-- Judges the windows whose arguments begin at `at`: their number, and then (which change, its id, the window's id, bytes, opening
-- and score) for each; the number of ignored ensures, and then (which change, its shield's id, bytes or '', and score) for each.
-- It changes nothing. Returns the changes not to store (with the window that shuts each out, '' for an ignored ensure, or true),
-- a function that stores the windows and the shields, and where the arguments go on.
local function judgeWindows(at)
  local dropped, stored, opened = {}, {}, {}
  local function find(id)
    if stored[id] == nil then
      stored[id] = call('HGET', ENTRIES, id)
    end
    return opened[id] and opened[id][1] or stored[id]
  end

  local ensuresAt = at + 1 + 6 * ARGV[at]
  for i = at + 1, ensuresAt - 1, 6 do
    local change, changeID, id, new, opens, score = unpack(ARGV, i, i + 5)
    local found = find(id)
    local ignored = shutsOut(found, new, opens)
    if not ignored then
      opened[id] = open(found, new, opens, score)
    end
    dropped[tonumber(change)] = changeID == id or ignored and judgeOf(found, new, opens)
  end
  local last = ensuresAt + 4 * ARGV[ensuresAt]
  for i = ensuresAt + 1, last, 4 do
    local change, id, new, score = unpack(ARGV, i, i + 3)
    local found = new ~= '' and find(id)
    if new ~= '' and (kindOf(found) ~= CANCEL or uint48(new, 24) >= uint48(found, 24)) then
      opened[id] = {new, score}
    end
    dropped[tonumber(change)] = dropped[tonumber(change)] or ''
  end

  local function store()
    local entries, added, removed = {}, {}, {}
    for id, window in pairs(opened) do
      local length = #entries
      entries[length + 1], entries[length + 2] = id, window[1]
      added[length + 1], added[length + 2] = window[2], sub(window[1], 2, 15) .. id
      if stored[id] then
        removed[#removed + 1] = sub(stored[id], 2, 15) .. id
      end
    end
    if #entries > 0 then
      each('HSET', ENTRIES, entries)
      each('ZREM', TOMBSTONES, removed)
      each('ZADD', TOMBSTONES, added)
      recordCounts()
    end
  end
  return dropped, store, last + 1
end
