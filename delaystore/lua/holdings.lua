#!lua flags=no-writes
-- Returns what the shard holds for some ids, or for as many of the first as there is room for.
--
-- ARGV: the most bytes, roughly; the number of sources, and (source, its checkpoint) for each; then the ids.
-- Returns: {1, (entry or '', its route's name, 1 if a cancel-all has stopped it) for each id}; or {0} if a checkpoint was not as expected.
state('format')
local room, found = tonumber(take()), {}
for _ = 1, tonumber(take()) do
  if (call('HGET', STATE, 'c:' .. take()) or '') ~= take() then
    return {0}
  end
end
repeat
  local id = take()
  local entry = call('HGET', ENTRIES, id) or ''
  local route = isSchedule(entry) and call('HGET', ROUTES, 'n' .. sub(entry, 24, 31)) or ''
  found[#found + 1], room = {entry, route, (kindOf(entry) or CANCEL) ~= CANCEL and cancelOf(id, entry) and 1 or 0}, room - #entry
until taken == #ARGV or room <= 0
return {1, found}
