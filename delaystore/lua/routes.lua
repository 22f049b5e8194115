-- Shared by the scripts that add or remove schedules.

-- Returns a route's target, or nil if its name is gone.
local targets = {}
local function targetOf(ref)
  if targets[ref] == nil then
    local name = call('HGET', ROUTES, 'n' .. ref)
    targets[ref] = name and string.match(name, '^%S*')
  end
  return targets[ref] or nil
end

-- Applies changes in the number of schedules by route, and keeps a route's
-- name for exactly as long as a schedule refers to it.
local function countRoutes(changes, names)
  local refs, fields, kept, dropped = {}, {}, {}, {}
  for ref in pairs(changes) do
    refs[#refs + 1], fields[#fields + 1] = ref, 'c' .. ref
  end
  for i, before in ipairs(#refs > 0 and call('HMGET', ROUTES, unpack(fields)) or {}) do
    local ref = refs[i]
    local count = (tonumber(before) or 0) + changes[ref]
    if count <= 0 then
      table.insert(dropped, fields[i])
      table.insert(dropped, 'n' .. ref)
    else
      table.insert(kept, fields[i])
      table.insert(kept, digits(count))
      if not before then
        table.insert(kept, 'n' .. ref)
        table.insert(kept, names[ref])
      end
    end
  end
  each('HSET', ROUTES, kept)
  each('HDEL', ROUTES, dropped)
end
