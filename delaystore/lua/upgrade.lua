#!lua flags=allow-oom
-- Takes a format-1 shard one step toward format 2, by moving members from its
-- one sorted set into lanes. Entries stay as they are. After the first step,
-- the release that wrote them refuses the shard.
--
-- KEYS: format 1's 'pending' and 'retries', and then lanes.
-- ARGV: the most members to move, and the most bytes of entries to look at.
-- Returns: {1, 1 if there is more to do}; or with nothing changed, the lanes
--   that it needs declared.
local PENDING, RETRIES = KEYS[FIXED_KEYS + 1], KEYS[FIXED_KEYS + 2]
local format = anyState('format')[1]
if not isOutdated(format) then
  return {1, 0}
elseif call('HGET', STATE, 'rebuild') then
  error(REBUILDING)
elseif format == UPGRADING then
  checkCounts()
end

local scored, ids, room = call('ZRANGE', PENDING, '0', digits(take() - 1), 'WITHSCORES'), {}, tonumber(take())
while #ids < #scored / 2 and room > 0 do
  local member = scored[2 * #ids + 1]
  ids[#ids + 1], room = sub(member, 15), room - sizeOf(member)
end
local added, anyPutBack = {}, call('EXISTS', RETRIES) == 1
for i, entry in ipairs(#ids > 0 and call('HMGET', ENTRIES, unpack(ids)) or {}) do
  -- What has lost its entry or its route goes to the dead letters' lane, where delivery reports it.
  local member, list = scored[2 * i - 1], listIn(added, need(targetOf(sub(entry or '', 24, 31)) or ''))
  -- An entry that was put back is scored by its next attempt, and RETRIES has its fire time.
  list[#list + 1] = anyPutBack and call('ZSCORE', RETRIES, member) or scored[2 * i]
  list[#list + 1] = member
end
if #undeclared > 0 then
  return {UNDECLARED, undeclared}
end

if format ~= UPGRADING then
  call('HSET', STATE, 'format', UPGRADING)
end
changeLanes({}, added)
recordCounts()
if #ids > 0 then
  call('ZREMRANGEBYRANK', PENDING, '0', digits(#ids - 1))
  return {1, 1}
end

local fields = call('HGETALL', STATE)
for i = 1, #fields, 2 do
  if sub(fields[i], 1, 2) == 'c:' then
    call('HSET', STATE, 'u' .. sub(fields[i], 2), fields[i + 1])
  end
end
call('DEL', RETRIES)
call('HSET', STATE, 'format', FORMAT)
return {1, 0}
