#!lua flags=allow-oom
-- Takes the shard for delivery, and records the partitions that it waits for.
--
-- ARGV: the owner seen before membership was confirmed ('' for none); the new
--   owner; the sources, separated by spaces, with '!' after each that must be
--   read to its end before anything is delivered.
-- Returns: {1, finishes so far, 1 if any lane has a trouble or a hold, when it last lost requests or 0},
--   or {0} if the owner has changed meanwhile.
local fields = state('format', 'owner', 'finishes', 'blind')
local owner = fields[2] or ''
if owner ~= ARGV[1] and owner ~= ARGV[2] then
  return {0}
end
checkCounts()
call('HSET', STATE, 'format', FORMAT, 'shards', '16', 'owner', ARGV[2], 'sources', ARGV[3])
summarise()
return {1, tonumber(fields[3]) or 0, math.min(1, call('EXISTS', TROUBLES, HOLDS)), tonumber(fields[4]) or 0}
