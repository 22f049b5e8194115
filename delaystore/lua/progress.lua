#!lua flags=allow-oom
-- Records how far a snapshot is loaded.
--
-- ARGV: the steps; the progress.
-- Returns: {1}, or {0} if the chain is broken.
if not chained then
  return {0}
end
call('HSET', STATE, 'rebuild', step, 'loaded', take())
return {1}
