-- Shared by the scripts that only the shard's owner may run. They begin with its lease: its token, and the
-- least count of finishes that it knows of, so that a shard which was rolled back is refused too.

-- Takes the lease, and also returns the shard's frontier, its count of finishes, and its 'sweep' and 'ensured'.
local function leaseHolds()
  local fields = state('format', 'owner', 'finishes', 'frontier', 'sweep', 'ensured')
  local owner, finishes = take(), tonumber(take())
  return fields[2] == owner and (tonumber(fields[3]) or 0) >= finishes, tonumber(fields[4]) or 0, tonumber(fields[3]) or 0, fields[5], fields[6]
end
