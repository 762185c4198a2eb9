-- Takes the oldest work in a queue. Only the holder of the newest attempt may end it.
local id = redis.call('ZRANGE', key('waiting', args.queue), 0, 0)[1]
if not id then
  return nil
end
-- Another release may have computed its units by other defaults, so they are not mixed with ours.
if get(id, 'release') ~= args.release then
  redis.call('DEL', key('units', id))
  set(id, 'release', args.release)
end
redis.call('HINCRBY', key('item', id), 'attempt', 1)
redis.call('HSETNX', key('item', id), 'started', whole(now))
set(id, 'status', 'running', 'claimed', whole(now))
redis.call('ZREM', key('waiting', args.queue), id)
redis.call('ZADD', key('leases'), whole(now + args.lease), id)
return redis.call('HGETALL', key('item', id))
