-- Shared by the scripts that add or remove schedules. The index of labels has a member for each label of each schedule:
-- the label, a comma and the schedule's member. A cancel-all is a tombstone, with a score of its own until its sweep is done.
local HAS_LABELS = 4
local LABEL_TAG, SHIELD_TAG = OWN_TAG .. 'l', OWN_TAG .. 'e'
-- Begins the id of a second tombstone, which settles ties for another id. It is longer than any id that a producer can choose.
local WITNESS_TAG = string.rep('\0', 256)

-- Returns a schedule's labels, separated by commas, and the place of its message's flags.
local function labelsOf(entry)
  local at = byte(entry, 23) >= OWN_TIMESTAMP and 38 or 32
  local flags = byte(entry, at) or 0
  for _ = 0, flags % 2 do
    repeat at = at + 1 until (byte(entry, at) or 0) < 128
  end
  if flags < HAS_LABELS then
    return '', at + 1
  end
  local length = (byte(entry, at + 1) or 0) * 256 + (byte(entry, at + 2) or 0)
  return sub(entry, at + 3, at + 2 + length), at + 3 + length
end

-- Adds a schedule's members of the index to a list, each after a score if one is given.
local function listLabels(list, id, entry, score)
  for label in string.gmatch(labelsOf(entry), '[^,]+') do
    list[#list + 1] = score
    list[#list + 1] = label .. ',' .. sub(entry, 2, 15) .. id
  end
end

-- Reports whether a later ensure, which left the id's schedule as it was, outranks a request from another partition.
local function isShielded(id, request)
  local shield = call('HGET', ENTRIES, SHIELD_TAG .. id)
  return kindOf(shield) == CANCEL and not samePartition(shield, request) and uint48(shield, 24) > uint48(request, timestampAt(byte(request, 23)))
end

-- Returns the tombstone of a cancel-all that stops a schedule, or the definition that a finished one keeps; and its id.
local cancels = {}
local function cancelOf(id, entry)
  local labels = byte(entry, 23) == FINISHED and sub(entry, TOMBSTONE_BYTES + DEFINITION_BYTES + 1) or labelsOf(entry)
  for label in string.gmatch(labels, '[^,]+') do
    if cancels[label] == nil then
      cancels[label] = call('HGET', ENTRIES, LABEL_TAG .. label)
    end
    local cancel, earlier = cancels[label], false
    if kindOf(cancel) ~= CANCEL then
    elseif samePartition(cancel, entry) then
      -- A truncated log gives an offset again, but with a later arrival.
      earlier = uint48(entry, 8) < uint48(cancel, 8) and uint48(entry, 2) <= uint48(cancel, 2)
      -- It may have taken the place of another partition's, of the same millisecond.
      local witness = not earlier and call('HGET', ENTRIES, WITNESS_TAG .. LABEL_TAG .. label)
      if kindOf(witness) == CANCEL and not samePartition(witness, entry) and uint48(entry, timestampAt(byte(entry, 23))) <= uint48(witness, 24) then
        cancel, earlier = witness, true
      end
    else
      earlier = uint48(entry, timestampAt(byte(entry, 23))) <= uint48(cancel, 24)
    end
    if earlier and not isShielded(id, cancel) then
      return cancel, LABEL_TAG .. label
    end
  end
end

-- Has a cancel-all's label swept from its start.
local function askForSweep(id)
  call('ZADD', TOMBSTONES, SWEEPING, sub(call('HGET', ENTRIES, id), 2, 15) .. id)
  local cursor, start = call('HGET', STATE, 'sweep'), sub(id, #LABEL_TAG + 1) .. ','
  if not cursor or sub(cursor, 1, #start) == start then
    call('HSET', STATE, 'sweep', '')
  end
end
