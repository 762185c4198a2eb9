-- Deletes expired jobs, takes back work whose lease ran out, and gives the blobs that nothing holds.
local function due(name)
  return redis.call('ZRANGE', key(name), '-inf', whole(now), 'BYSCORE', 'LIMIT', 0, 200)
end

-- This deletion comes first: a full Redis lets a script go on once it has written.
redis.call('ZREMRANGEBYSCORE', key('workers'), '-inf', whole(now))
redis.call('ZADD', key('workers'), whole(now + args.lease), args.worker)

for _, id in ipairs(due('expiry')) do
  remove(id)
end

for _, id in ipairs(due('leases')) do
  if redis.call('HINCRBY', key('item', id), 'losses', 1) >= args.max_attempts then
    set(id, 'error', args.problem)
    finish(id, 'failed')
  else
    redis.call('DEL', key('claims', id))
    enqueue(id, get(id, 'queue'))
  end
end

local unheld = {}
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
