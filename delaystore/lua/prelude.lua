-- Shared by every script: it is inserted after the script's first line.
-- docs/storage.md describes the keys and the bytes of an entry.
local STATE, PENDING, ENTRIES, TOMBSTONES, RETRIES, ROUTES = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local FORMAT = '1'
local OPAQUE, OWN_TIMESTAMP, FINISHED, CANCEL = 1, 2, 4, 5
-- A frontier that not even the cancel guard overrides.
local HOLD = -1
-- Locals, since the loops would otherwise look each of these up for every entry.
local ARGV, call, sub, byte = ARGV, redis.call, string.sub, string.byte

-- Returns the named fields of the state hash; the first must be 'format'.
local function state(...)
  local fields = call('HMGET', STATE, ...)
  if fields[1] and fields[1] ~= FORMAT then
    error('DELAYBRIDGE_FORMAT ' .. fields[1])
  end
  return fields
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

-- Runs a variadic command, unless there is nothing to pass.
local function each(command, key, values)
  if #values > 0 then
    return call(command, key, unpack(values))
  end
  return 0
end

-- Intake renews the state's 'full' time for as long as Redis refuses writes.
local function isFull(since, now)
  return since and now - since < 2000
end

local function uint48(entry, at)
  local a, b, c, d, e, f = byte(entry, at, at + 5)
  return ((((a * 256 + b) * 256 + c) * 256 + d) * 256 + e) * 256 + f
end

local function timestampAt(kind)
  return kind >= FINISHED and 24 or kind >= OWN_TIMESTAMP and 32 or 2
end

-- Returns an entry's kind, or nil if it is too damaged to have a version.
local function kindOf(entry)
  local kind = entry and byte(entry, 23)
  return kind and #entry >= timestampAt(kind) + 5 and kind or nil
end
