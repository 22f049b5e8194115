#!lua flags=no-writes
-- Looks at a bounded run of pending members, and returns those that match.
--
-- ARGV: the score and the member to start after; the score to stop before; the
--   most members to look at; the most to return; the most bytes of entries to
--   load; a prefix of the id; a prefix of the route's name; how much of each
--   entry to return.
-- Returns: {microseconds, members looked at, the score and the member of the
--   last of them ('' and '' if none is left after it), (score, member, start of
--   the entry, route name) for each match}.
state('format')
local micros = clock()
local after, idPrefix, routePrefix = ARGV[2], ARGV[7], ARGV[8]
local wanted, room = tonumber(ARGV[5]), tonumber(ARGV[6])

local function startsWith(text, at, prefix)
  return sub(text, at, at + #prefix - 1) == prefix
end

-- Lua compares strings by the server's locale, and a sorted set by bytes.
local function follows(member)
  for i = 1, math.min(#member, #after) do
    if byte(member, i) ~= byte(after, i) then
      return byte(member, i) > byte(after, i)
    end
  end
  return #member > #after
end

local function mayHoldRoute()
  if routePrefix == '' or call('HLEN', ROUTES) > 200 then
    return true
  end
  for _, name in ipairs(call('HVALS', ROUTES)) do
    if startsWith(name, 1, routePrefix) then
      return true
    end
  end
end

-- The member to start after may be gone, and a million others may share its
-- score, so its rank is found by bisection.
local first = call('ZCOUNT', PENDING, '-inf', '(' .. ARGV[1])
local high = after == '' and first or call('ZCOUNT', PENDING, '-inf', ARGV[1])
while first < high do
  local middle = math.floor((first + high) / 2)
  if follows(call('ZRANGE', PENDING, digits(middle), digits(middle))[1]) then
    high = middle
  else
    first = middle + 1
  end
end

local left = call('ZCOUNT', PENDING, '-inf', '(' .. ARGV[3]) - first
if left <= 0 or not mayHoldRoute() then
  return {micros, 0, '', '', {}}
end

local members = call('ZRANGE', PENDING, digits(first), digits(first + math.min(left, tonumber(ARGV[4])) - 1))
local matches, names, seen = {}, {}, 0
while seen < #members and wanted > 0 and room > 0 do
  seen = seen + 1
  local member = members[seen]
  if startsWith(member, 15, idPrefix) then
    local entry = call('HGET', ENTRIES, sub(member, 15)) or ''
    local ref = sub(entry, 24, 31)
    names[ref] = names[ref] or call('HGET', ROUTES, 'n' .. ref) or ''
    room = room - #entry
    if startsWith(names[ref], 1, routePrefix) then
      wanted = wanted - 1
      matches[#matches + 1] = {call('ZSCORE', PENDING, member), member, sub(entry, 1, tonumber(ARGV[9])), names[ref]}
    end
  end
end
if seen == left then
  return {micros, seen, '', '', matches}
end
return {micros, seen, call('ZSCORE', PENDING, members[seen]), members[seen], matches}
