-- Shared by the scripts that remove schedules which are delivered or swept away.

-- Takes the state's 'horizon' and 'ahead', and returns the latest timestamp that needs no tombstone, and two functions.
-- `retire` lists a schedule that is over, with its definition or '', and `store` removes those that are listed.
--
-- Until every partition is read past a request, an older one that it replaced may still arrive, or in a rebuild
-- the request itself, and only a tombstone would stop it.
local function retirement(horizon, ahead)
  local safe = (tonumber(horizon or '') or 0) - FINISHED_MARGIN
  -- Reading ahead may already have passed that older one, so it must not clear the tombstone.
  local leastScore = (tonumber(ahead or '') or 0) + 1
  local gone, entries, tombstones = {}, {}, {}

  local function retire(id, entry, definition, hasNoRival)
    local at = timestampAt(byte(entry, 23))
    -- An ensure from before its last occurrence may still be unread.
    local timestamp = math.max(uint48(entry, at), definition == '' and 0 or uint48(definition, 15))
    if hasNoRival or timestamp <= safe then
      gone[#gone + 1] = id
      return
    end
    local length = #entries
    entries[length + 1], entries[length + 2] = id, sub(entry, 1, 22) .. string.char(FINISHED) .. sub(entry, at, at + 5) .. definition
    tombstones[length + 1], tombstones[length + 2] = digits(math.max(timestamp + FINISHED_MARGIN, leastScore)), sub(entry, 2, 15) .. id
  end

  local function store()
    each('HDEL', ENTRIES, gone)
    each('HSET', ENTRIES, entries)
    each('ZADD', TOMBSTONES, tombstones)
  end
  return safe, retire, store
end
