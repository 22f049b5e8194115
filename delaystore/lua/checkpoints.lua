-- Shared by the scripts that move checkpoints.

-- Reads `count` groups of `width` arguments from `at`, each beginning with a
-- source, the checkpoint expected ('' for none) and the new one. Returns the
-- fields to set, or nil if any checkpoint is not the one expected.
local function moves(at, count, width)
  local names = {'format'}
  for i = 1, count do
    names[i + 1] = 'c:' .. ARGV[at + (i - 1) * width]
  end
  local found, fields = state(unpack(names)), {}
  if not found[1] then
    fields = {'format', FORMAT, 'shards', '16'}
  end
  for i = 1, count do
    local expected, new = ARGV[at + (i - 1) * width + 1], ARGV[at + (i - 1) * width + 2]
    if (found[i + 1] or '') ~= expected then
      return nil
    end
    if new ~= expected then
      fields[#fields + 1] = names[i + 1]
      fields[#fields + 1] = new
    end
  end
  if #fields > 0 then
    noteChange()
  end
  return fields
end
