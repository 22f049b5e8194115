#!lua flags=allow-oom
-- Voids the lease of a shard that has lost requests.
--
-- Returns: {1}.
anyState('format')
disown(0)
return {1}
