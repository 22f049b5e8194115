-- Shared by the scripts that set members aside.

-- Makes each transfer, a (member, from, to, perhaps a loop's next fire time), if the member
-- is there and has not got that far. It also sets the turns of the lanes in `added` anew.
local function setAside(transfers, added)
  local removed, aside = {}, {}
  for _, transfer in ipairs(transfers) do
    local member, from, to = unpack(transfer)
    local score, again = from ~= to and call('ZSCORE', laneKeys[from], member), tonumber(transfer[4] or '0')
    if score and (again == 0 or tonumber(score) < again) then
      -- A lane that is set aside always has a trouble, if only an empty one, by which the next owner finds it.
      if #listIn(added, to) == 0 and not call('HGET', TROUBLES, to) then
        call('HSET', TROUBLES, to, '')
      end
      table.insert(listIn(removed, from), member)
      table.insert(added[to], score)
      table.insert(added[to], member)
      table.insert(aside, member)
      table.insert(aside, to)
    end
  end
  changeLanes(removed, added)
  each('HSET', ASIDE, aside)
end
