-- Takes the errand that has been due longest. It is due again when its lease runs out.
local errand = args.errand
local id = due('outbox:' .. errand)[1]
if not id then
  return nil
end
redis.call('ZADD', key('outbox', errand), whole(now + args.lease), id)
redis.call('HINCRBY', key('item', id), errand .. '_attempts', 1)
redis.call('HDEL', key('item', id), errand .. '_next')
return redis.call('HGETALL', key('item', id))
