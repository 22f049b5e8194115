#!lua
-- Does nothing, and is refused by a full Redis.
--
-- Returns: {1}.
return {1}
