-- Shared by every script: it is inserted after the script's first line.
-- TIMELY, FINISHED_MARGIN and NOTE_WAIT come before it, from scripts.go.
-- doc.go describes the keys, and internal/entry/doc.go the bytes of an entry.
local FIXED_KEYS = 11
local STATE, ENTRIES, TOMBSTONES, ROUTES, HEADS, TURNS, ASIDE, TROUBLES, HOLDS, EXPIRIES, LABELS = unpack(KEYS, 1, FIXED_KEYS)
local FORMAT, UPGRADING = '2', '1>2'
local REBUILDING = 'DELAYBRIDGE_REBUILDING'
local OPAQUE, OWN_TIMESTAMP, FINISHED, CANCEL = 1, 2, 4, 5
-- Begins the ids of what the shard keeps for itself, as ownTag in internal/entry/window.go. {wz} is the shard that has {w}.
local OWN_TAG = string.find(STATE, '{wz}:state', 1, true) and '{W}' or '{w}'
local NOTE_TAG, NOTES_LANE = OWN_TAG .. 'n', '+events'
-- How long the state's 'full' counts. Intake renews it for as long as Redis refuses writes.
local FULL_LASTS = 2000
-- A frontier that not even the cancel guard overrides.
local HOLD = -1
local TOMBSTONE_BYTES, DEFINITION_BYTES = 29, 26
-- The score of a cancel-all's tombstone until its label is swept.
local SWEEPING = '9007199254740992'
-- Locals, since the loops would otherwise look each of these up for every entry.
local ARGV, call, sub, byte = ARGV, redis.call, string.sub, string.byte

local function isOutdated(format)
  return format == '1' or format == UPGRADING
end

-- Returns the named fields of the state hash; the first must be 'format'.
local function anyState(...)
  local fields = call('HMGET', STATE, ...)
  if fields[1] and fields[1] ~= FORMAT and not isOutdated(fields[1]) then
    error('DELAYBRIDGE_FORMAT ' .. fields[1])
  end
  return fields
end

-- The same for a script that cannot work on a shard before its upgrade, or during its rebuild.
local function state(...)
  local fields = anyState(...)
  if call('HGET', STATE, 'rebuild') then
    error(REBUILDING)
  elseif isOutdated(fields[1]) then
    error('DELAYBRIDGE_OUTDATED')
  end
  return fields
end

-- The same for a script that frees memory, which a shard that is loading its snapshot may need too.
local function stateWhileLoading(...)
  local closed = call('HMGET', STATE, 'rebuild', 'loaded')
  return (closed[1] and closed[2] and anyState or state)(...)
end

-- Returns the next argument, or with a count, a list of the next ones.
local taken = 0
local function take(count)
  taken = taken + (count or 1)
  return count and {unpack(ARGV, taken - count + 1, taken)} or ARGV[taken]
end

-- The keys of lanes follow the fixed ones. laneKeys has them by the lanes' names.
local laneKeys = {}
for i = FIXED_KEYS + 1, #KEYS do
  laneKeys[string.match(KEYS[i], '}:due:(.*)') or i] = KEYS[i]
end

-- Returns the lowest score in a sorted set and its member, or nil.
local function first(key)
  local found = call('ZRANGE', key, '0', '0', 'WITHSCORES')
  return tonumber(found[2]), found[1]
end

-- Returns the time until which a lane with this trouble is held, or 0.
local function retryAt(trouble)
  return tonumber(string.match(trouble or '', '^%d*')) or 0
end

-- Returns Redis's time in microseconds and in milliseconds.
local function clock()
  local time = call('TIME')
  local micros = time[1] * 1000000 + time[2]
  return micros, math.floor(micros / 1000)
end

-- Lua's own formatting keeps only 14 digits.
local function digits(number)
  return string.format('%d', number)
end

-- Runs a variadic command on any number of values or pairs, and returns the sum of its replies.
local function each(command, key, values)
  local MOST = 1000 -- Lua passes only so many to one call
  local sum = 0
  for at = 1, #values, MOST do
    sum = sum + call(command, key, unpack(values, at, math.min(at + MOST - 1, #values)))
  end
  return sum
end

local function uint48(entry, at)
  local a, b, c, d, e, f = byte(entry, at, at + 5)
  return ((((a * 256 + b) * 256 + c) * 256 + d) * 256 + e) * 256 + f
end

local function samePartition(a, b)
  return sub(a, 16, 22) == sub(b, 16, 22)
end

-- After a snapshot or a full Redis, a request meets what was stored at or after its first reading.
local function isFromLater(old, new)
  return samePartition(old, new) and uint48(old, 8) >= uint48(new, 8)
end

local function timestampAt(kind)
  return kind >= FINISHED and 24 or kind >= OWN_TIMESTAMP and 32 or 2
end

-- Returns an entry's kind, or nil if it is too damaged to have a version.
local function kindOf(entry)
  local kind = entry and byte(entry, 23)
  return kind and #entry >= timestampAt(kind) + 5 and kind or nil
end

local function isPlaceholder(entry)
  return byte(entry, 23) == FINISHED and byte(entry, 15) == 0
end

local function isSchedule(entry)
  return (kindOf(entry) or FINISHED) < FINISHED
end

-- Returns about how many bytes the entry of a member takes, inflated.
local sizes = {}
local function sizeOf(member)
  local class = byte(member, 14) or 0
  sizes[class] = sizes[class] or 2 ^ (class / 4)
  return sizes[class]
end
