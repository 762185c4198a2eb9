-- Every script starts here. It reads its JSON argument and the clock, and refuses to run if it must.

local args = cjson.decode(ARGV[1])
-- This is Redis's clock, so that hosts need not agree on the time.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(...)
  return 'paribus:' .. table.concat({...}, ':')
end

local function whole(number)
  return string.format('%d', number)
end

-- Returns some members of a sorted set whose times have come, the earliest first.
local function due(name)
  return redis.call('ZRANGE', key(name), '-inf', whole(now), 'BYSCORE', 'LIMIT', 0, 200)
end

local function count(amount, ...)
  redis.call('HINCRBY', key('metrics'), table.concat({...}, ' '), whole(amount))
end

-- An empty store has no format until its first record is created.
local stored = redis.call('MGET', key('format'), key('upgrade'))
local format = tonumber(stored[1]) or args.format
if format > args.format then
  return redis.error_reply('REFUSED newer_store_format')
end
if (format < args.format or stored[2]) and not args.is_upgrade then
  return redis.error_reply('REFUSED upgrade_pending')
end
-- A call that waited in a frozen Redis has been answered with 503, so it must not happen now.
if args.deadline and now > args.deadline then
  return redis.error_reply('REFUSED too_late')
end
-- A full Redis lets a script write once it has deleted something. This deletes nothing, and lets
-- accepted work end and users make room.
if not args.needs_room then
  redis.call('DEL', key('nothing'))
end
