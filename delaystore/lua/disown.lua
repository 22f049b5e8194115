#!lua flags=allow-oom
-- Says that the shard has lost requests that it once had. The lease is void, so the owner has to take it again.
--
-- Returns: {1}.
anyState('format')
call('HDEL', STATE, 'owner')
noteBlindness()
return {1}
