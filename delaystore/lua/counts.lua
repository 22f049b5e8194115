-- Shared by the scripts that change the shard. The state hash records how many
-- entries and fixed keys it should have, so that one which was deleted or evicted shows.

local function counts()
  return digits(call('HLEN', ENTRIES)) .. ' ' .. digits(call('EXISTS', unpack(KEYS, 2, FIXED_KEYS)))
end

-- Closes the shard until its owner has rebuilt it. A snapshot or a rebuild under way is void.
local function askForRebuild(isDamaged)
  if isDamaged then
    call('HSET', STATE, 'damaged', digits((select(2, clock()))))
  end
  call('HSET', STATE, 'rebuild', 'wanted')
  call('HDEL', STATE, 'pin', 'loaded')
end

-- Ends the script.
local function damaged()
  askForRebuild(true)
  error(REBUILDING)
end

local function recordCounts()
  call('HSET', STATE, 'counts', counts())
end

local function countsAgree()
  return counts() == (call('HGET', STATE, 'counts') or '0 0')
end

local function checkCounts()
  if not countsAgree() then
    damaged()
  end
end

-- Records since when the shard has held something that no snapshot has. A
-- request that is being stored now may be as old as the frontier.
local function noteChange()
  local fields = call('HMGET', STATE, 'changed', 'frontier')
  if not fields[1] then
    local now, frontier = select(2, clock()), tonumber(fields[2]) or 0
    call('HSET', STATE, 'changed', digits(frontier > 0 and math.min(frontier, now) or now))
  end
end

-- Records that a cancel which was readable by now may have been judged, or applied, already.
local function noteBlindness()
  call('HSET', STATE, 'blind', digits((select(2, clock()))))
end

-- Says that the shard has lost requests that it once had. The lease is void, so the owner has to take it again.
local function disown(lostAt)
  call('HDEL', STATE, 'owner')
  call('HSET', STATE, 'disowned', digits(math.max(select(2, clock()), lostAt)))
  noteBlindness()
end
