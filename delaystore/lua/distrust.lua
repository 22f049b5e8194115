#!lua flags=allow-oom
-- Closes the shard until its owner has rebuilt it.
--
-- ARGV: '1' if it is known to be damaged.
-- Returns: {1}.
local fields = anyState('format', 'rebuild')
if not fields[2] then
  askForRebuild(ARGV[1] == '1' or not isOutdated(fields[1]) and not countsAgree())
end
return {1}
