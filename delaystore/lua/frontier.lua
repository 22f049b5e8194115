-- Shared by the scripts that change a partition's times or the set of partitions.

-- Stores the lowest frontier and horizon of the recorded partitions, so that
-- reads and finishes need look at one field only. Returns the horizon.
local function summarise(sources)
  local frontier, horizon = math.huge, math.huge
  local names, holds = {}, {}
  local function take()
    for i, times in ipairs(call('HMGET', STATE, unpack(names))) do
      local f, h = 0, 0
      if times then
        f, h = string.match(times, '(%d+) (%d+)')
        f, h = tonumber(f), tonumber(h)
      end
      frontier = math.min(frontier, f == 0 and holds[i] and HOLD or f)
      horizon = math.min(horizon, h)
    end
    names, holds = {}, {}
  end
  for source, mark in string.gmatch(sources or '', '([^ !]+)(!?)') do
    names[#names + 1] = 't:' .. source
    holds[#names] = mark == '!'
    if #names == 1000 then
      take()
    end
  end
  if #names > 0 then
    take()
  end
  if frontier == math.huge then
    frontier, horizon = 0, 0
  end
  call('HSET', STATE, 'frontier', digits(frontier), 'horizon', digits(horizon))
  return horizon
end
