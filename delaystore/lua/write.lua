#!lua
-- Stores schedules and tombstones, and moves the checkpoints past them. It has
-- no allow-oom flag, so a full Redis refuses it whole.
--
-- ARGV: '1' if any request is an ensure; when intake last saw the shard lose requests, or 0;
--   the number of moves; (source, expected, new) for each; then the notes, the windows, and the changes.
-- Returns: {1, how many notes it stored}; or with nothing stored, {0} if a checkpoint was not as expected,
--   or the lanes that it needs declared.
local checkpoints = moves(4, tonumber(ARGV[3]), 3)
if not checkpoints then
  return {0}
end
-- A second rollback may undo the disowning, and leave the checkpoints as intake expects them.
if ARGV[2] ~= '0' and (tonumber(call('HGET', STATE, 'disowned')) or 0) < tonumber(ARGV[2]) then
  disown(tonumber(ARGV[2]))
end
local notes, windowsAt = takeNotes(4 + 3 * ARGV[3])
local dropped, storeWindows, changesAt = judgeWindows(windowsAt)
if not storeChanges(changesAt, wins, dropped, notes) then
  return {UNDECLARED, undeclared}
end
storeWindows()
if ARGV[1] == '1' then
  call('HSET', STATE, 'ensured', '1')
end
local noted = notes.store()
-- A script that fails is not rolled back, so the checkpoints come last.
each('HSET', STATE, checkpoints)
return {1, noted}
