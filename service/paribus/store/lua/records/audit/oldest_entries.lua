-- Returns a segment's worth of the oldest entries, if as many newer ones would stay in Redis.
local sealed = key('audit', 'sealed', args.tenant)
if redis.call('LLEN', sealed) >= 2 * args.size then
  return redis.call('LRANGE', sealed, 0, args.size - 1)
end
if redis.call('EXISTS', key('audit', 'unsealed', args.tenant)) == 0 then
  redis.call('SREM', key('audit', 'due'), args.tenant)
end
return {}
