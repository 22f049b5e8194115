#!lua flags=allow-oom
-- Counts as a finish that the owner is about to write the notes' events. If Redis then goes back to
-- before the cancels, the owner's next read is refused, and does not give it what they have stopped.
--
-- ARGV: the lease; the notes' ids.
-- Returns: {1, the count of finishes}, or {0} if the lease does not hold or a note is gone.
if not leaseHolds() then
  return {0}
end
for _, note in ipairs(call('HMGET', ENTRIES, unpack(ARGV, taken + 1))) do
  if not note then
    return {0}
  end
end
return {1, call('HINCRBY', STATE, 'finishes', '1')}
