#!lua flags=allow-oom
-- Changes Redis's copy of the targets' policies, if it is as the caller read it.
--
-- KEYS: the hash of policies.
-- ARGV: the field of its version, the version that was read ('' for none) and the new one; (target, policy) for each change.
-- Returns: {1}, or {0} with nothing changed.
local POLICIES, field, expected, version = KEYS[FIXED_KEYS + 1], take(), take(), take()
if (call('HGET', POLICIES, field) or '') ~= expected then
  return {0}
end
while taken < #ARGV do
  local target = take()
  call('HSET', POLICIES, target, take())
end
call('HSET', POLICIES, field, version)
return {1}
