local depth, age, counts = {}, {}, {}
for _, queue in ipairs(args.queues) do
  depth[queue] = redis.call('ZCARD', key('waiting', queue))
  age[queue] = (now - (redis.call('ZRANGE', key('waiting', queue), 0, 0, 'WITHSCORES')[2] or now)) / 1000
end
local waiting, unserved, pools = {files = 0, sandboxes = 0, endpoints = 0}, 0, live_pools()
for _, name in ipairs(redis.call('SMEMBERS', key('lanes'))) do
  local lane, size = string.match(name, '%S+'), redis.call('ZCARD', key('lane', name))
  for kind in pairs(waiting) do
    waiting[kind] = waiting[kind] + (serves(lane, kind) and size or 0)
  end
  unserved = unserved + (is_served(lane, pools) and 0 or size)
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
  waiting = waiting,
  unserved = unserved,
  postponed = redis.call('ZCARD', key('postponed')),
  pending = pending,
  counts = counts,
  running = redis.call('ZCARD', key('leases')),
  workers = redis.call('ZCOUNT', key('workers'), whole(now), '+inf'),
})
