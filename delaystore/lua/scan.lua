#!lua flags=no-writes
-- Returns the next page of the shard's entries, tombstones too.
--
-- ARGV: the cursor; how many to ask Redis for at a time; the most entries and the most bytes, roughly;
--   the size from which an entry is cut to its head.
-- Returns: {the next cursor, how many to ask for next, what tells this server from
--   another, ids and entries, the places among those that were cut, route refs and names}.
local MAX_STEP, HEAD = 32, 37
local pinned = tonumber(string.match(anyState('format', 'pin')[2] or '', ' (%d+) %d+$') or '')
local cursor, step, most, room, large = take(), tonumber(take()), tonumber(take()), tonumber(take()), tonumber(take())
local found, length, cut, routes, seen = {}, 0, {}, {}, {}
repeat
  local page = call('HSCAN', ENTRIES, cursor, 'COUNT', digits(step))
  cursor, step, page = page[1], math.min(2 * step, MAX_STEP), page[2]
  for i = 1, #page, 2 do
    local entry = page[i + 1]
    room = room - #entry
    if #entry >= large then
      -- Redis copies all that a step finds, so steps are short among large entries.
      cut[#cut + 1], entry, step = length / 2, sub(entry, 1, HEAD), 1
    end
    found[length + 1], found[length + 2], length = page[i], entry, length + 2
    -- An entry that was stored during a snapshot may have left a witness behind the cursor.
    local witness = pinned and kindOf(entry) and uint48(entry, 2) + FINISHED_MARGIN >= pinned and call('HGET', ENTRIES, WITNESS_TAG .. page[i])
    if witness then
      found[length + 1], found[length + 2], length = WITNESS_TAG .. page[i], witness, length + 2
    end
    local ref = (byte(entry, 23) or FINISHED) < FINISHED and sub(entry, 24, 31)
    if ref and not seen[ref] then
      seen[ref] = true
      routes[#routes + 1] = ref
      routes[#routes + 1] = call('HGET', ROUTES, 'n' .. ref) or ''
    end
  end
until cursor == '0' or length >= 2 * most or room <= 0

-- A cursor means nothing to another process, which orders the hash by another seed.
-- Where INFO is forbidden, the address of a function has to tell them apart.
local info = redis.acl_check_cmd and redis.acl_check_cmd('INFO') and redis.pcall('INFO', 'server')
return {cursor, step, type(info) == 'string' and string.match(info, 'run_id:(%x+)') or tostring(call), found, cut, routes}
