#!lua flags=no-writes
-- Asks the server's ACL about each command that the other scripts use. It runs none.
--
-- Returns: the names of those that this user may not run.
local commands = {
  {'TIME'}, {'EXISTS', HEADS}, {'DEL', ROUTES},
  {'HGET', STATE, ''}, {'HMGET', STATE, ''}, {'HGETALL', STATE}, {'HLEN', ROUTES}, {'HSCAN', ROUTES, '0'},
  {'HSET', STATE, '', ''}, {'HDEL', STATE, ''}, {'HINCRBY', STATE, '', '0'},
  {'ZCARD', HEADS}, {'ZCOUNT', HEADS, '0', '0'}, {'ZRANGE', HEADS, '0', '0'}, {'ZSCORE', HEADS, ''},
  {'ZADD', HEADS, '0', ''}, {'ZREM', HEADS, ''}, {'ZREMRANGEBYRANK', TOMBSTONES, '0', '0'},
}
local forbidden = {}
for _, command in ipairs(commands) do
  -- The embedded Redis has no ACL.
  if redis.acl_check_cmd and not redis.acl_check_cmd(unpack(command)) then
    forbidden[#forbidden + 1] = command[1]
  end
end
return forbidden
