-- Takes or renews one of the few permits to ask a model server. A permit ends with its lease.
local permits = key('permits', args.address)
redis.call('ZREMRANGEBYSCORE', permits, '-inf', whole(now))
if not redis.call('ZSCORE', permits, args.holder) and redis.call('ZCARD', permits) >= args.most then
  return 0
end
redis.call('ZADD', permits, whole(now + args.lease), args.holder)
redis.call('PEXPIRE', permits, args.lease)
return 1
