#!lua flags=allow-oom
-- Says that the owner has stopped with all that it delivered recorded, if its lease holds.
--
-- ARGV: the lease; the fire time up to which it cannot be sure.
-- Returns: {1}.
if leaseHolds() then
  call('HSET', STATE, 'released', ARGV[1], 'unsure', take())
end
return {1}
