#!lua flags=allow-oom
-- Begins a rebuild: it sets the checkpoints to the snapshot's, and then empties the
-- shard's sorted sets, a bounded part in each call. The entries stay, to be sifted.
--
-- KEYS: format 1's 'pending' and 'retries', and then lanes.
-- ARGV: the steps, of which the last is '' to begin; then the sources, as for a claim; the snapshot's position in the
--   journal, or ''; (source, checkpoint) for each.
-- Returns: {1, 1 if there is more to do}; {0} if the shard needs no rebuild, or the chain is broken; or the lanes that it needs declared.
local MAX_LANES, MAX_MEMBERS = 100, 2000
if not current or not chained and lastStep ~= '' then
  return {0}
end
if not chained then
  forget(STATE, '^[ctap]:')
  call('HDEL', STATE, 'owner', 'pin', 'ahead', 'loaded', 'changed', 'unsaved', 'snapshot', 'journaled')
  call('HSET', STATE, 'format', FORMAT, 'shards', '16', 'rebuild', step, 'sources', take())
  call('HSET', STATE, 'journal', take())
  while taken < #ARGV do
    local source = take()
    call('HSET', STATE, 'c:' .. source, take())
  end
  noteBlindness()
  summarise()
end

local lanes = call('ZRANGE', call('EXISTS', HEADS) == 1 and HEADS or TURNS, '0', digits(MAX_LANES - 1))
for _, lane in ipairs(lanes) do
  need(lane)
end
if #undeclared > 0 then
  return {UNDECLARED, undeclared}
end

call('HSET', STATE, 'rebuild', step)
local room = MAX_MEMBERS
local function empty(key)
  room = room - (room > 0 and call('ZREMRANGEBYRANK', key, '0', digits(room - 1)) or 0)
  return room > 0
end
for _, lane in ipairs(lanes) do
  if empty(laneKeys[lane]) then
    call('ZREM', HEADS, lane)
    call('ZREM', TURNS, lane)
  end
end
if #lanes > 0 or not (empty(TOMBSTONES) and empty(EXPIRIES) and empty(LABELS) and empty(KEYS[FIXED_KEYS + 1]) and empty(KEYS[FIXED_KEYS + 2])) then
  return {1, 1}
end
call('DEL', ASIDE, TROUBLES, HOLDS)
-- The sift needs the routes' names, and counts their schedules anew.
forget(ROUTES, '^c')
recordCounts()
return {1, 0}
