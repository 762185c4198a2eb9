-- Returns the blobs that nothing holds any more.
local unheld = {}
-- A backup under way may still need them.
if redis.call('EXISTS', key('backup')) == 1 then
  return unheld
end
for _, blob in ipairs(due('blob_checks')) do
  redis.call('ZREMRANGEBYSCORE', key('holders', blob), '-inf', whole(now))
  local first = redis.call('ZRANGE', key('holders', blob), 0, 0, 'WITHSCORES')
  local address = string.match(blob, '^[^-]+')
  if not first[1] then
    if redis.call('HGET', key('blobs'), address) == blob then
      redis.call('HDEL', key('blobs'), address)
    end
    table.insert(unheld, blob)
  elseif first[2] == 'inf' then
    redis.call('ZREM', key('blob_checks'), blob)
  else
    redis.call('ZADD', key('blob_checks'), first[2], blob)
  end
end
return unheld
