#!lua flags=allow-oom
-- Ends a rebuild.
--
-- ARGV: the steps; 'ID TIME' of the snapshot, or ''.
-- Returns: {1}, or {0} if the chain is broken or has ended.
if not chained then
  return {0}
end
checkCounts()
local snapshot = take()
local takenAt = tonumber(string.match(snapshot, '%d+$') or '0')
call('HSET', STATE, 'snapshot', snapshot, 'unsaved', digits(takenAt > 0 and takenAt or (select(2, clock()))))
call('HDEL', STATE, 'rebuild', 'loaded')
return {1}
