#!lua flags=allow-oom
-- Applies requests that a full Redis cannot store yet, as far as that frees memory: it removes the schedules
-- that they supersede, and clears the tombstones that none of them needs. No checkpoint moves.
--
-- The times that it records hold only for a pass that has met every entry in the shard. A write or a
-- rollback therefore breaks the chain of steps, and the pass goes on as one that only removes.
--
-- ARGV: how long a cancel is remembered; the pass's last step ('' for none) and this one;
--   '1' to clear tombstones; '1' in a rebuild; the number of sources; (source, its checkpoint, 'frontier horizon' or '') for each;
--   the number of windows; (which request, the window's id, bytes and opening) for each; then for each request
--   (id, entry's head, '1' if an unstored ensure for the id may come before it).
-- Returns: {1, 1 if the chain is whole, fields deleted, schedules stopped, 1 if delivery must wait for intake};
--   or with nothing changed, {0} if a checkpoint was not as expected, or the lanes that it needs declared.
local fields = stateWhileLoading('format', 'ahead')
local ttl, lastStep, step, clears, rebuilding = tonumber(take()), take(), take(), take() == '1', take() == '1'
local sources = {}
for i = 1, tonumber(take()) do
  sources[i] = take(3)
  if (call('HGET', STATE, 'c:' .. sources[i][1]) or '') ~= sources[i][2] then
    return {0}
  end
end

-- A witness is consulted only for an id that has an entry, so an id keeps one while a request that ties with it is unread.
local function ties(new, old)
  return byte(new, 23) ~= CANCEL and uint48(new, timestampAt(byte(new, 23))) == uint48(old, timestampAt(byte(old, 23)))
end

local losers, needed, ignored, cancelAlls, held = {}, {}, {}, {}, false
for _ = 1, tonumber(take()) do
  local request, id, new, opens = unpack(take(4))
  local found = call('HGET', ENTRIES, id)
  ignored[tonumber(request)] = shutsOut(found, new, opens)
  if ignored[tonumber(request)] then
    needed[#needed + 1] = sub(found, 2, 15) .. id
  end
end
for request = 1, (#ARGV - taken) / 3 do
  local id, new, followsEnsure = take(), take(), take() == '1'
  local old = not ignored[request] and call('HGET', ENTRIES, id)
  local kind = kindOf(old)
  -- A window that is not stored yet may have a request with one ignored, so only the others are sure to win.
  if sub(id, 1, #LABEL_TAG) == LABEL_TAG then
    cancelAlls[#cancelAlls + 1] = {id, new}
  elseif kind and kind < FINISHED and ignored[request] == nil and wins(id, new, old) then
    local member, ref = sub(old, 2, 15) .. id, sub(old, 24, 31)
    losers[id] = losers[id] or {member, ref, old, need(laneOf(member, targetOf(ref))), (followsEnsure or ties(new, old)) and new}
  elseif kind and kind < FINISHED and ignored[request] == false and rebuilding then
    -- It may have replaced the schedule before the loss, and an event have said so.
    held = held or supersedes(new, old) and not isFromLater(old, new)
  elseif kind and kind >= FINISHED and (not supersedes(new, old) or isFromLater(old, new) or ties(new, old)) then
    needed[#needed + 1] = sub(old, 2, 15) .. id
  end
end
if #undeclared > 0 then
  return {UNDECLARED, undeclared}
end
checkCounts()

-- A cancel-all is small, and frees memory through its sweep.
for _, request in ipairs(cancelAlls) do
  local id, new = unpack(request)
  local old = call('HGET', ENTRIES, id)
  local won = not kindOf(old) or wins(id, new, old)
  if won then
    if old then
      call('ZREM', TOMBSTONES, sub(old, 2, 15) .. id)
    end
    call('HSET', ENTRIES, id, new)
  end
  -- One that has lost a tie is a witness, and may stop more than the winner.
  if won or not samePartition(new, old) and uint48(new, 24) == uint48(old, 24) then
    askForSweep(id)
  end
end

-- An ensure that found nothing would start the schedule again. It finds a placeholder instead, and changes nothing.
local function leavePlaceholder(id, request)
  local at = timestampAt(byte(request, 23))
  local placeholder = sub(request, 1, 14) .. '\0' .. sub(request, 16, 22) .. string.char(FINISHED) .. sub(request, at, at + 5)
  needed[#needed + 1] = sub(placeholder, 2, 15) .. id
  call('HSET', ENTRIES, id, placeholder)
  call('ZADD', TOMBSTONES, digits(uint48(request, at) + ttl), needed[#needed])
end

local gone, stopped, removed, routes, unindexed = {}, 0, {}, {}, {}
for id, loser in pairs(losers) do
  local member, ref, old, lane, placeholder = unpack(loser, 1, 5)
  if lane then
    stopped, routes[ref] = stopped + 1, (routes[ref] or 0) - 1
    table.insert(listIn(removed, lane), member)
    listLabels(unindexed, id, old)
    if placeholder then
      leavePlaceholder(id, placeholder)
    else
      gone[#gone + 1] = id
    end
  end
end
if stopped > 0 then
  noteBlindness()
end
changeLanes(removed, {})
forgetExpiries(removed)
each('ZREM', LABELS, unindexed)
countRoutes(routes, {})

local now, stepField, cleared = select(2, clock()), 'p:' .. sources[1][1], {}
local found = call('HGET', STATE, stepField)
local whole = lastStep == '' or found == lastStep or found == step
call('HSET', STATE, 'format', FORMAT, 'full', digits(now))
if whole then
  -- 'ahead' is the highest score that the pass may clear. A tombstone that is needed is put above it.
  local reach = tonumber(fields[2] or '') or now + FINISHED_MARGIN + ttl
  call('HSET', STATE, 'ahead', digits(reach), stepField, step)
  for _, member in ipairs(needed) do
    if (tonumber(call('ZSCORE', TOMBSTONES, member) or '') or math.huge) <= reach then
      call('ZADD', TOMBSTONES, digits(reach + 1), member)
    end
  end
  if sources[1][3] ~= '' then
    for _, source in ipairs(sources) do
      local f, h = parseTimes(call('HGET', STATE, 'a:' .. source[1]))
      local newF, newH = parseTimes(source[3])
      call('HSET', STATE, 'a:' .. source[1], digits(held and f or math.max(f, newF)) .. ' ' .. digits(math.max(h, newH)))
    end
    local passed = select(2, summarise()) - FINISHED_MARGIN
    for _, member in ipairs(clears and call('ZRANGE', TOMBSTONES, '-inf', digits(reach), 'BYSCORE', 'LIMIT', '0', '1000') or {}) do
      local id = sub(member, 15)
      local entry = #id <= 256 and call('HGET', ENTRIES, id) -- a witness has a longer id
      local kind = kindOf(entry)
      -- The pass cannot tell which request needs a cancel-all, a shield or a definition.
      local tag = sub(id, 1, #LABEL_TAG)
      if (kind == FINISHED or kind == CANCEL) and #entry == TOMBSTONE_BYTES and tag ~= LABEL_TAG and tag ~= SHIELD_TAG and uint48(entry, 24) <= passed then
        gone[#gone + 1], cleared[#cleared + 1] = id, member
      end
    end
    each('ZREM', TOMBSTONES, cleared)
  end
end
each('HDEL', ENTRIES, gone)
recordCounts()
return {1, whole and 1 or 0, #gone, stopped, held and 1 or 0}
