-- Shared by the scripts that change a partition's times or the set of partitions.

local function parseTimes(times)
  local frontier, horizon = string.match(times or '0 0', '(%d+) (%d+)')
  return tonumber(frontier), tonumber(horizon)
end

-- Returns the horizon that a snapshot under way holds the shard to.
local function pinnedHorizon(pin)
  local horizon, expires = string.match(pin or '', ' (%d+) (%d+)$')
  if horizon and tonumber(expires) < select(2, clock()) then
    call('HDEL', STATE, 'pin')
    horizon = nil
  end
  return tonumber(horizon or '') or math.huge
end

-- Stores the lowest frontier and horizon of the recorded partitions, so that reads and
-- finishes need look at one field only. Returns the horizon, and that of reading ahead.
local function summarise()
  local sources, ahead, pin = unpack(call('HMGET', STATE, 'sources', 'ahead', 'pin'))
  local frontier, horizon = math.huge, pinnedHorizon(pin)
  local horizonAhead, names, holds = horizon, {}, {}
  local function summariseNames()
    for i, times in ipairs(call('HMGET', STATE, unpack(names))) do
      local f, h = parseTimes(times)
      horizon = math.min(horizon, h)
      if ahead then
        local fAhead, hAhead = parseTimes(call('HGET', STATE, 'a' .. sub(names[i], 2)))
        f, h = math.max(f, fAhead), math.max(h, hAhead)
      end
      frontier, horizonAhead = math.min(frontier, f == 0 and holds[i] and HOLD or f), math.min(horizonAhead, h)
    end
    names, holds = {}, {}
  end
  for source, mark in string.gmatch(sources or '', '([^ !]+)(!?)') do
    names[#names + 1] = 't:' .. source
    holds[#names] = mark == '!'
    if #names == 1000 then
      summariseNames()
    end
  end
  if #names > 0 then
    summariseNames()
  end
  if frontier == math.huge then
    frontier, horizon, horizonAhead = 0, 0, 0
  end
  call('HSET', STATE, 'frontier', digits(frontier), 'horizon', digits(horizon))
  return horizon, horizonAhead
end

-- Deletes the fields of a hash whose names match a pattern.
local function forget(key, pattern)
  local fields, matching = call('HGETALL', key), {}
  for i = 1, #fields, 2 do
    matching[#matching + 1] = string.find(fields[i], pattern) and fields[i] or nil
  end
  each('HDEL', key, matching)
end
