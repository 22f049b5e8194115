-- Shared by the scripts that judge requests with delay-unique-for. A window is a cancel's
-- tombstone with the version of the request that opened it, and its end for a timestamp.

-- Reports whether `found` has a request ignored, whose timestamp is `opens` and whose own window is `new`.
--
-- A snapshot may hold a window from after its checkpoints. The request that opened it knows it for its
-- own, though its arrival may differ. Earlier ones are ignored, and would only be replaced by that one.
-- One that an ensure or an import opened may have replaced nothing, so it must let the earlier ones in.
local function shutsOut(found, new, opens)
  if kindOf(found) ~= CANCEL or tonumber(opens) >= uint48(found, 24) or sub(found, 8) == sub(new, 8) then
    return false
  elseif byte(found, 15) ~= 0 then
    return true
  elseif samePartition(found, new) then
    return uint48(new, 8) > uint48(found, 8)
  end
  return tonumber(opens) >= uint48(found, 2)
end

-- Returns what follows a window that may have replaced nothing, if it takes the place of `found` during a snapshot:
-- the window by which a replay from that snapshot's checkpoints judges the earlier requests, and the snapshot's token.
local function keptForSnapshot(found, new)
  local token = byte(new, 15) == 0 and kindOf(found) == CANCEL and string.match(call('HGET', STATE, 'pin') or '', '^%S+')
  if not token then
    return ''
  end
  local kept = sub(found, 2 * TOMBSTONE_BYTES + 1) == token
  return kept and sub(found, TOMBSTONE_BYTES + 1) or sub(found, 1, TOMBSTONE_BYTES) .. token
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
      opened[id] = {new .. keptForSnapshot(found, new), score}
    end
    dropped[tonumber(change)] = changeID == id or ignored and found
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
