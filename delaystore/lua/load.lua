#!lua
-- Stores a part of a snapshot. A full Redis refuses it whole.
--
-- ARGV: the steps; the progress; then the changes.
-- Returns: {1}; or with nothing changed, {0} if the chain is broken, or the lanes that it needs declared.
if not chained then
  return {0}
end
-- What the shard has from the same partition is no older, or the log will correct it.
local function beats(id, new, old)
  if #id > 256 then
    return false
  elseif not samePartition(new, old) then
    return wins(id, new, old)
  elseif byte(new, 23) == CANCEL then
    wins(id, old, new) -- as in the first reading, a tie leaves its witness
  end
  return false
end
if not storeChanges(4, beats) then
  return {UNDECLARED, undeclared}
end
call('HSET', STATE, 'rebuild', step, 'loaded', ARGV[3])
return {1}
