#!lua flags=allow-oom
-- Removes the presence of an instance that is stopping.
--
-- KEYS: the deployment hash.
-- ARGV: the format; the instance's field.
-- Returns: how many fields were removed.
if redis.call('HGET', KEYS[1], 'format') ~= ARGV[1] then
  return 0
end
return redis.call('HDEL', KEYS[1], ARGV[2])
