-- Shared by the scripts that choose between two requests for one id.

local function supersedes(new, old)
  local newKind, oldKind = byte(new, 23), byte(old, 23)
  if samePartition(new, old) then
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

local function storeWitness(id, witness, found)
  if found then
    call('ZREM', TOMBSTONES, sub(found, 2, 15) .. id)
  end
  call('HSET', ENTRIES, id, witness)
  call('ZADD', TOMBSTONES, digits(uint48(witness, 24) + FINISHED_MARGIN), sub(witness, 2, 15) .. id)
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
  id = WITNESS_TAG .. id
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
    storeWitness(id, witness, found)
  end
  return witness and newKind ~= CANCEL and sub(witness, 16, 22) ~= sub(new, 16, 22)
end

-- Of two partitions' cancel-alls of one millisecond, the loser is the witness: it stops what follows the winner in that millisecond.
local function winsLabel(id, new, old)
  local won = supersedes(new, old)
  if not samePartition(new, old) and uint48(new, 24) == uint48(old, 24) then
    storeWitness(WITNESS_TAG .. id, won and old or new, call('HGET', ENTRIES, WITNESS_TAG .. id))
  end
  return won
end

local function wins(id, new, old)
  if byte(new, 23) == CANCEL and sub(id, 1, #LABEL_TAG) == LABEL_TAG then
    return winsLabel(id, new, old)
  end
  return not lostToWitness(id, new, old) and supersedes(new, old) and not (byte(old, 23) < FINISHED and isShielded(id, new))
end
