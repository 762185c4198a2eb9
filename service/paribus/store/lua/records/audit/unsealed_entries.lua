-- Returns the newest sealed entry's number and hash, how many are unsealed, and the first of those.
local head = redis.call('HMGET', key('audit', 'head', args.tenant), 'id', 'hash')
local unsealed = key('audit', 'unsealed', args.tenant)
local first = redis.call('LRANGE', unsealed, 0, args.most - 1)
return {tonumber(head[1]) or 0, head[2] or '', redis.call('LLEN', unsealed), first}
