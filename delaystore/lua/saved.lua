#!lua flags=allow-oom
-- Records a whole snapshot, and lets go of the horizon that it held.
--
-- ARGV: the snapshot's token, which is also its id; when it began.
-- Returns: {1}, or {0} if the hold has lapsed.
local fields = state('format', 'pin')
if string.match(fields[2] or '', '^%S+') ~= ARGV[1] then
  return {0}
end
call('HDEL', STATE, 'pin', 'unsaved', 'journaled')
call('HSET', STATE, 'snapshot', ARGV[1] .. ' ' .. ARGV[2])
return {1}
