#!lua flags=allow-oom
-- Deals with entries that a rebuild found in the shard: it deletes some, and gives the rest their members back.
--
-- ARGV: the steps; the number of ids to delete, and those; then the changes.
-- Returns: {1}; or with nothing changed, {0} if the chain is broken, or the lanes that it needs declared.
if not chained then
  return {0}
end
local gone = take(tonumber(take()))
if not storeChanges(taken + 1, nil) then
  return {UNDECLARED, undeclared}
end
each('HDEL', ENTRIES, gone)
recordCounts()
call('HSET', STATE, 'rebuild', step)
return {1}
