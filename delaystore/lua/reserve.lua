#!lua flags=allow-oom
-- Hands out the next permits of limited targets. A call that is repeated only wastes some.
--
-- KEYS: the hash of rates, which has each target's next free microsecond and when its rate was set.
-- ARGV: how far back unused time may be taken up, and how long to put off an asker that knows only an
--   earlier rate, both in microseconds; then (target, when its rate was set, microseconds wanted) for each.
-- Returns: {the first microsecond of each}.
local RATES, micros = KEYS[FIXED_KEYS + 1], clock()
local credit, putOff, firsts = tonumber(take()), tonumber(take()), {}
while taken < #ARGV do
  local target, setAt, wanted = take(), tonumber(take()), tonumber(take())
  local free, knownAt = string.match(call('HGET', RATES, target) or '0 0', '(%d+) (%d+)')
  if setAt < tonumber(knownAt) then
    firsts[#firsts + 1] = micros + putOff
  else
    firsts[#firsts + 1] = setAt > tonumber(knownAt) and micros or math.max(tonumber(free), micros - credit)
    call('HSET', RATES, target, digits(firsts[#firsts] + wanted) .. ' ' .. digits(setAt))
  end
end
return firsts
