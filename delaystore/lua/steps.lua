-- Shared by the scripts of a rebuild. Their first two arguments are its last step and this one. A failover
-- that loses a step, another rebuild or a further lost key breaks that chain, and it begins again.
local current = anyState('format', 'rebuild')[2]
local lastStep, step = take(), take()
local chained = current == lastStep or current == step
