-- Takes or renews one of the few turns to ask a model server. A turn ends with its lease.
local turns = key('turns', args.address)
redis.call('ZREMRANGEBYSCORE', turns, '-inf', whole(now))
if not redis.call('ZSCORE', turns, args.holder) and redis.call('ZCARD', turns) >= args.most then
  return 0
end
redis.call('ZADD', turns, whole(now + args.lease), args.holder)
redis.call('PEXPIRE', turns, args.lease)
return 1
