#!lua flags=no-writes
-- Counts pending entries by time and by route, without looking at any.
--
-- ARGV: times.
-- Returns: {pending, the lowest score or '', how many are before each time,
--   (name, count) for each route, 1 if there were too many routes for one call}.
state('format')
local before, routes = {}, {}
for i = 1, #ARGV do
  before[i] = call('ZCOUNT', PENDING, '-inf', '(' .. ARGV[i])
end

-- Producers choose the targets, so there may be any number of routes.
local cursor, fields = unpack(call('HSCAN', ROUTES, '0', 'COUNT', '1000'))
for i = 1, #fields, 2 do
  if sub(fields[i], 1, 1) == 'c' then
    routes[#routes + 1] = {call('HGET', ROUTES, 'n' .. sub(fields[i], 2)) or '', tonumber(fields[i + 1])}
  end
end
return {call('ZCARD', PENDING), call('ZRANGE', PENDING, '0', '0', 'WITHSCORES')[2] or '', before, routes, cursor ~= '0' and 1 or 0}
