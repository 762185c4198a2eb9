-- Takes the delivery that has been due longest. It is due again when its lease runs out.
local delivery = args.kind
local id = due('outbox:' .. delivery)[1]
if not id then
  return nil
end
redis.call('ZADD', key('outbox', delivery), whole(now + args.lease), id)
redis.call('HINCRBY', key('item', id), delivery .. '_attempts', 1)
redis.call('HDEL', key('item', id), delivery .. '_next')
return redis.call('HGETALL', key('item', id))
