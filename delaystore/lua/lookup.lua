#!lua flags=no-writes
-- Returns what the shard holds for one id.
--
-- ARGV: the id.
-- Returns: {microseconds, the entry or '', its route's name, its score among the
--   pending or '', the state hash}.
state('format')
local entry = call('HGET', ENTRIES, ARGV[1]) or ''
return {
  (clock()), entry, call('HGET', ROUTES, 'n' .. sub(entry, 24, 31)) or '',
  call('ZSCORE', PENDING, sub(entry, 2, 15) .. ARGV[1]) or '', call('HGETALL', STATE),
}
