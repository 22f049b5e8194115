#!lua flags=allow-oom
-- Moves entries that have expired to their targets' lanes for that, from where their dead letters
-- are written. Their own lanes may be held, or have others before them.
--
-- KEYS: lanes.
-- ARGV: the lease; the time before which they expire; the most entries and bytes; then the members to pass over.
-- Returns: {1}; or with nothing changed, {0} if the lease does not hold, or the lanes that it needs declared.
if not leaseHolds() then
  return {0}
end
local before, limit, room, inHand = take(), tonumber(take()), tonumber(take()), {}
local members = call('ZRANGE', EXPIRIES, '-inf', '(' .. before, 'BYSCORE', 'LIMIT', '0', digits(limit + #ARGV - taken))
while taken < #ARGV do
  inHand[take()] = true
end

local expired, transfers = {}, {}
for _, member in ipairs(members) do
  if not inHand[member] and #expired < limit and room > 0 then
    expired[#expired + 1], room = member, room - sizeOf(member)
    local target = targetOf(sub(call('HGET', ENTRIES, sub(member, 15)) or '', 24, 31))
    if target then
      transfers[#transfers + 1] = {member, need(laneOf(member, target)), need(target .. '/expired')}
    end
  end
end
if #undeclared > 0 then
  return {UNDECLARED, undeclared}
end
checkCounts()
setAside(transfers, {})
each('ZREM', EXPIRIES, expired)
recordCounts()
-- If this were undone unseen, a read would give again, from its former lane, what the owner has in hand.
call('HINCRBY', STATE, 'finishes', #transfers > 0 and '1' or '0')
return {1}
