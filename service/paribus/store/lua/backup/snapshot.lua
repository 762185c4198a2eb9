-- Dumps every key at one moment, and names the blobs that those keys need. It runs by itself, on
-- a store of any format. The arguments are results that the caller has already: they never change.
local copied, entries, blobs, cursor = {}, {}, {}, '0'
for _, name in ipairs(ARGV) do
  copied[name] = true
end
repeat
  local page = redis.call('SCAN', cursor, 'MATCH', 'paribus:*', 'COUNT', 5000)
  cursor = page[1]
  for _, name in ipairs(page[2]) do
    table.insert(entries, {name, redis.call('PTTL', name), copied[name] and '' or redis.call('DUMP', name)})
    local held = string.match(name, '^paribus:holders:(.+)')
    -- A blob that is only reserved may not be written yet.
    if held and redis.call('ZCOUNT', name, '+inf', '+inf') > 0 then
      table.insert(blobs, held)
    elseif string.match(name, '^paribus:audit:segments:') then
      for _, segment in ipairs(redis.call('LRANGE', name, 0, -1)) do
        table.insert(blobs, (string.match(segment, '^%S+')))
      end
    end
  end
until cursor == '0'
return {entries, blobs}
