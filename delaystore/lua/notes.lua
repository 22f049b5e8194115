-- Shared by the scripts that store requests and sweep labels. A note tells the shard's owner what a request has done, for the event
-- that it writes. It is stored as a schedule in a lane of its own; internal/entry/note.go reads it.
-- What lies between a note's head and its kind: it is due NOTE_WAIT after its arrival, as a varint of two bytes, and has no key.
local NOTE_PROGRESS, KIND_AT = string.char(0, 128 + 2 * NOTE_WAIT % 128, math.floor(2 * NOTE_WAIT / 128), 1), 36

-- Returns as much of a schedule as an event needs: its head and progress, and its origin if it has one.
local function outlineOf(entry)
  local labels, at = labelsOf(entry)
  local flags, more = byte(entry, at, at + 1)
  return sub(entry, 1, (flags or 0) >= 128 and (more or 0) % 8 >= 4 and at + 1024 or at - 1 - (labels == '' and 0 or #labels + 2))
end

local function sized(text)
  return string.char(math.floor(#text / 256), #text % 256) .. text
end

-- Reads the arguments that begin at `at`: the ref of the notes' route, or '' for none to be made; its name;
-- the number of requests whose notes are done with, and those.
-- Returns four functions, and where the arguments go on. `meet` hears of each request that has a rival or is a
-- tombstone, `ignore` of each that a window shuts out, and `stop` of each schedule that a cancel-all stops.
-- `store` stores the notes, and returns their number.
local function takeNotes(at)
  local ref, routeName, quiet = ARGV[at], ARGV[at + 1], {}
  for i = at + 3, at + 2 + ARGV[at + 2] do
    quiet[tonumber(ARGV[i])] = true
  end
  local notes, ids, claimed, stoppers, routeNames, frontier, blind = {}, {}, {}, {}, {}, nil, nil

  -- Until intake has caught up with a loss of data, a cancel may have had another verdict already.
  local function look()
    if not frontier then
      local fields = call('HMGET', STATE, 'frontier', 'blind')
      frontier = tonumber(fields[1]) or 0
      blind = fields[2] and frontier <= tonumber(fields[2])
    end
  end

  local function add(kind, id, request, about, cause, names)
    local details = '\0\0\0\0'
    if byte(about, 23) < FINISHED then
      local route = sub(about, 24, 31)
      routeNames[route] = routeNames[route] or sized(names[route] or call('HGET', ROUTES, 'n' .. route) or ' ')
      details = routeNames[route] .. sized(outlineOf(about))
    end
    local noteID = NOTE_TAG .. sub(about, 2, 15) .. id
    ids[#ids + 1] = not notes[noteID] and noteID or nil
    notes[noteID] = sub(request, 1, 14) .. '\32' .. sub(request, 16, 22) .. '\1' .. ref .. NOTE_PROGRESS ..
      kind .. sub(cause, 16, 22) .. sub(cause, 8, 13) .. details
    return noteID
  end

  -- A cancel that was read before its schedule has not been judged until its note can be read.
  local function claim(id, cancel)
    local noteID = NOTE_TAG .. sub(cancel, 2, 15) .. id
    local note = notes[noteID] or not claimed[noteID] and frontier + TIMELY < uint48(cancel, 2) + NOTE_WAIT and call('HGET', ENTRIES, noteID)
    if not note or sub(note, KIND_AT, KIND_AT) ~= 'n' or call('HGET', ASIDE, sub(note, 2, 15) .. noteID) then
      return false
    end
    claimed[noteID], notes[noteID] = not notes[noteID] and sub(note, 2, 15) .. noteID or nil, nil
    return true
  end

  local function meet(i, id, new, old, won, names)
    if ref == '' then
      return
    end
    local kind, oldKind = byte(new, 23), old and not isFromLater(old, new) and byte(old, 23)
    if quiet[i] then
      -- A replay may read a replacement before the schedule that it replaced. That one may have gone, so the event is `uncertain`:
      -- one for the replacement however many it outranks, unless its own mark covers that. The size class of 0 keeps this note
      -- apart from one about the replacement's own end.
      if not won and oldKind and oldKind ~= CANCEL and kind < FINISHED then
        look()
        add('u', id, old, sub(old, 1, 14) .. '\0' .. sub(old, 16, 22) .. string.char(FINISHED), old, names)
      end
      return
    end
    look()
    local stops = won and oldKind and oldKind < FINISHED
    if kind == CANCEL then
      local noteID = add(blind and 'u' or stops and 'c' or 'n', id, new, stops and old or new, new, names)
      stoppers[noteID] = stops and new or nil
    elseif stops then
      add('r', id, new, old, new, names)
    elseif not won and oldKind and kind < FINISHED then
      add(isPlaceholder(old) and 'u' or oldKind ~= CANCEL and 'r' or blind and 'u' or claim(id, old) and 'c' or 'r', id, new, new, old, names)
    end
  end

  local function ignore(i, id, new, window, names)
    if ref ~= '' and not quiet[i] and byte(new, 23) < FINISHED and not isFromLater(window, new) then
      look()
      if window == '' or samePartition(window, new) or not blind then
        add('i', id, new, new, new, names)
      end
    end
  end

  local function stop(id, entry, cancel)
    if ref ~= '' then
      look()
      add('c', id, cancel, entry, cancel, {})
    end
  end

  local function store()
    local entries, scored, gone, members = {}, {}, {}, {}
    local stored = #ids > 0 and call('HMGET', ENTRIES, unpack(ids)) or {}
    for i, found in ipairs(stored) do
      local note, cancel = notes[ids[i]], stoppers[ids[i]]
      if found and cancel and sub(found, 2, 22) ~= sub(note, 2, 22) then
        -- A rebuild has kept another request's note about the schedule, and this cancel still needs a verdict.
        add('u', sub(ids[i], #NOTE_TAG + 15), cancel, cancel, cancel)
        stored[#ids] = call('HGET', ENTRIES, ids[#ids])
      elseif note and not found then
        local arrival, length = uint48(note, 2), #entries
        entries[length + 1], entries[length + 2] = ids[i], note
        -- What is decided is read before it is due, and without waiting for intake, so a backlog of cancels does not pile up in Redis.
        scored[length + 1] = digits(sub(note, KIND_AT, KIND_AT) ~= 'n' and math.min(arrival, math.max(frontier, 1)) or arrival + NOTE_WAIT)
        scored[length + 2] = sub(note, 2, 15) .. ids[i]
      end
    end
    for noteID, member in pairs(claimed) do
      gone[#gone + 1], members[#members + 1] = noteID, member
    end
    if #entries + #gone > 0 then
      each('HSET', ENTRIES, entries)
      each('HDEL', ENTRIES, gone)
      changeLanes({[NOTES_LANE] = members}, {[NOTES_LANE] = scored})
      countRoutes({[ref] = #entries / 2 - #gone}, {[ref] = routeName})
      recordCounts()
    end
    return #entries / 2
  end
  return {meet = meet, ignore = ignore, stop = stop, store = store}, at + 3 + ARGV[at + 2]
end
