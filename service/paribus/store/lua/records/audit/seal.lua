-- Puts `lines` in the place of the unsealed entries from which they were made. It does nothing if
-- another gateway was first, or if a failover has lost those entries.
local head, unsealed = key('audit', 'head', args.tenant), key('audit', 'unsealed', args.tenant)
local is_next = (redis.call('HGET', head, 'hash') or '') == args.previous
if is_next and redis.call('LINDEX', unsealed, #args.lines - 1) == args.last then
  redis.call('RPUSH', key('audit', 'sealed', args.tenant), unpack(args.lines))
  redis.call('LTRIM', unsealed, #args.lines, -1)
  redis.call('HINCRBY', head, 'id', #args.lines)
  redis.call('HSET', head, 'hash', args.hash)
end
