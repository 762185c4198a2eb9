local depth, age, counts = {}, {}, {}
for _, queue in ipairs(args.queues) do
  depth[queue] = redis.call('ZCARD', key('waiting', queue))
  age[queue] = (now - (redis.call('ZRANGE', key('waiting', queue), 0, 0, 'WITHSCORES')[2] or now)) / 1000
end
local pending = {}
for _, delivery in ipairs(deliveries) do
  pending[delivery] = redis.call('ZCARD', key('outbox', delivery))
end
local flat = redis.call('HGETALL', key('metrics'))
for i = 1, #flat, 2 do
  counts[flat[i]] = flat[i + 1]
end
return cjson.encode({
  depth = depth,
  age = age,
  pending = pending,
  counts = counts,
  running = redis.call('ZCARD', key('leases')),
  workers = redis.call('ZCOUNT', key('workers'), whole(now), '+inf'),
})
