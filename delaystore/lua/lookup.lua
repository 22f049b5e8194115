#!lua flags=no-writes
-- Returns what the shard holds for some ids.
--
-- ARGV: how much of each entry to return (-1 for all of it, and the state hash); the ids.
-- Returns: {microseconds, (entry or '', its route's name, its lane's trouble, the tombstone of a
--   cancel-all that has stopped it or '') for each id, the state hash}.
local sweep = anyState('format', 'sweep')[2]
local length, found = tonumber(take()), {}
while taken < #ARGV do
  local id = take()
  local entry = call('HGET', ENTRIES, id) or ''
  entry = isPlaceholder(entry) and '' or entry -- its request is still to be read
  local route = call('HGET', ROUTES, 'n' .. sub(entry, 24, 31)) or ''
  local lane = call('HGET', ASIDE, sub(entry, 2, 15) .. id) or string.match(route, '^%S*')
  local cancel = sweep and isSchedule(entry) and cancelOf(id, entry)
  found[#found + 1] = {sub(entry, 1, length), route, call('HGET', TROUBLES, lane) or '', cancel or ''}
end
return {(clock()), found, length < 0 and call('HGETALL', STATE) or {}}
