local id = args.id
if not get(id, 'id') then
  create(id, 'trigger')
  charge(id, #args.record)
  set(id, 'start', 'pending')
  redis.call('ZADD', key('outbox', 'start'), whole(now), id)
  redis.call('ZADD', key('expiry'), whole(now + args.ttl), id)
end
return redis.call('HGETALL', key('item', id))
