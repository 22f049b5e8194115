-- Shared by the scripts that choose between two requests for one id.

local function supersedes(new, old)
  local newKind, oldKind = byte(new, 23), byte(old, 23)
  if samePartition(new, old) then
    -- Checkpoints let a partition's requests in only once, and in order.
    return sub(new, 2, 13) ~= sub(old, 2, 13) or isPlaceholder(old) and not isPlaceholder(new)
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

-- Returns whether the new request wins, and if it lost to another than the old one, that.
--
-- A cancel beats every schedule of its millisecond on other partitions, even once another request of that
-- millisecond has its place. So it stays as a second tombstone, the witness, until every partition is read past it.
-- One is enough: of two partitions' cancels, one is from another partition than any schedule.
local function wins(id, new, old)
  local newKind, oldKind = byte(new, 23), byte(old, 23)
  local won = supersedes(new, old) and not (oldKind < FINISHED and isShielded(id, new))
  local time = uint48(new, timestampAt(newKind))
  if time ~= uint48(old, timestampAt(oldKind)) or newKind == CANCEL and (oldKind ~= CANCEL or samePartition(new, old)) then
    return won
  end
  id = WITNESS_TAG .. id
  local found = call('HGET', ENTRIES, id)
  if newKind == CANCEL then
    storeWitness(id, won and old or new, found)
  elseif oldKind == CANCEL and not won then
    return false
  elseif kindOf(found) and uint48(found, 24) == time and not samePartition(found, new) then
    return false, sub(found, 16, 22) ~= string.rep('\0', 7) and found or nil -- format 1's may name no partition
  elseif oldKind == CANCEL then
    storeWitness(id, old, found)
  end
  return won
end
