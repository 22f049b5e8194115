#!lua flags=allow-oom
-- Sets the namespace's owner and renews one instance's presence, unless the owner has changed
-- since the caller read it. Every presence in the hash is therefore of the owner.
--
-- KEYS: the deployment hash.
-- ARGV: the format; the owner expected ('' for none); the new owner; '1' if the
--   presences are another deployment's, and go with the old owner; the milliseconds after
--   which a presence is pruned; the instance's field ('' for none); its details.
-- Returns: {milliseconds, the hash}, whether or not it was changed.
local DEPLOYMENT, call = KEYS[1], redis.call
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local found = call('HMGET', DEPLOYMENT, 'format', 'owner')
local format, owner = found[1] or ARGV[1], found[2] or ''
if format == ARGV[1] and (owner == ARGV[2] or owner == ARGV[3]) then
  local evict = ARGV[4] == '1' and owner ~= ARGV[3]
  local fields = call('HGETALL', DEPLOYMENT)
  for i = 1, #fields, 2 do
    local seen = tonumber(string.match(fields[i + 1], '^%d+') or '0')
    if string.sub(fields[i], 1, 2) == 'i:' and (evict or now - seen > tonumber(ARGV[5])) then
      call('HDEL', DEPLOYMENT, fields[i])
    end
  end
  if not found[1] or owner ~= ARGV[3] then
    call('HSET', DEPLOYMENT, 'format', format, 'owner', ARGV[3])
  end
  if ARGV[6] ~= '' then
    call('HSET', DEPLOYMENT, ARGV[6], string.format('%d ', now) .. ARGV[7])
  end
end
return {now, call('HGETALL', DEPLOYMENT)}
