#!lua flags=no-writes
-- Returns due entries without removing them, so that a lost reply loses nothing.
--
-- ARGV: the owner; the least count of finishes that the owner knows of; the
--   time up to which the cancel guard has stopped waiting; the most entries; the
--   most bytes; '1' if the first entry may exceed them; how many
--   milliseconds past the present to read; then members to pass over.
-- Returns: {0} if the shard has another owner or was rolled back, or
--   {1, microseconds, the latest fire time allowed, 1 if Redis is full, the next
--   fire time or -1, 1 if the first entry was too large, members, entries, route
--   refs and names}.
local fields = state('format', 'owner', 'finishes', 'frontier', 'full')
if fields[2] ~= ARGV[1] or (tonumber(fields[3]) or 0) < tonumber(ARGV[2]) then
  return {0}
end

local micros, now = clock()
local frontier, full = tonumber(fields[4]) or 0, isFull(fields[5], now)
local allowed = HOLD
if frontier ~= HOLD then
  allowed = full and now or math.max(frontier + 1000, tonumber(ARGV[3]))
end

local inFlight, limit = {}, tonumber(ARGV[4])
for i = 8, #ARGV do
  inFlight[ARGV[i]] = true
end
local due = call('ZRANGE', PENDING, '-inf', digits(math.min(now + ARGV[7], allowed)), 'BYSCORE', 'LIMIT', '0', digits(limit + #ARGV - 7))

local members, ids, count, passed, room, tooLarge = {}, {}, 0, 0, tonumber(ARGV[5]), 0
local class, size
for _, member in ipairs(due) do
  if not inFlight[member] then
    if byte(member, 14) ~= class then
      class = byte(member, 14)
      size = 2 ^ ((class or 0) / 4)
    end
    room = room - (size or 0)
    if count == limit or room < 0 and (count > 0 or ARGV[6] ~= '1') then
      tooLarge = count == 0 and 1 or 0
      break
    end
    count = count + 1
    members[count], ids[count] = member, sub(member, 15)
  end
  passed = passed + 1
end

local entries, routes, seen = {}, {}, {}
if count > 0 then
  entries = call('HMGET', ENTRIES, unpack(ids))
  for i = 1, count do
    local ref = sub(entries[i] or '', 24, 31)
    if not seen[ref] then
      seen[ref] = true
      routes[#routes + 1] = ref
      routes[#routes + 1] = call('HGET', ROUTES, 'n' .. ref) or ''
    end
  end
end
local next = tonumber(call('ZRANGE', PENDING, digits(passed), digits(passed), 'WITHSCORES')[2])
return {1, micros, allowed, full and 1 or 0, next or -1, tooLarge, members, entries, routes}
