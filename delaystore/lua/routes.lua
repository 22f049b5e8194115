-- Shared by the scripts that add or remove schedules.

-- Applies changes in the number of schedules by route, and keeps a route's
-- name for exactly as long as a schedule refers to it.
local function countRoutes(changes, names)
  for ref, change in pairs(changes) do
    if change ~= 0 and call('HINCRBY', ROUTES, 'c' .. ref, digits(change)) <= 0 then
      call('HDEL', ROUTES, 'c' .. ref, 'n' .. ref)
    elseif names[ref] then
      call('HSET', ROUTES, 'n' .. ref, names[ref])
    end
  end
end
