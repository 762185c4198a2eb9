-- Drops the oldest entries now that a blob holds them, unless another gateway was first.
local sealed = key('audit', 'sealed', args.tenant)
if redis.call('LINDEX', sealed, args.size - 1) == args.last then
  redis.call('RPUSH', key('audit', 'segments', args.tenant), args.segment)
  redis.call('LTRIM', sealed, args.size, -1)
end
