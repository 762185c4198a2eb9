-- Put before every script. Each script is one atomic step of the store, and takes one JSON argument.

local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')  -- Redis's clock, so that hosts need not agree on the time
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(...)
  return 'paribus:' .. table.concat({...}, ':')
end

local format = redis.call('GET', key('format'))
if format and tonumber(format) > args.format then
  return redis.error_reply('REFUSED newer_store_format')
end
-- A call that waited in a frozen Redis has been answered with 503, so it must not happen now.
if args.deadline and now > args.deadline then
  return redis.error_reply('REFUSED unavailable')
end
-- A full Redis lets a script go on once it has deleted. So accepted work ends and room can be made.
if not args.needs_room then
  redis.call('DEL', key('nothing'))
end

local function whole(number)
  return string.format('%d', number)
end

local function get(id, field)
  return redis.call('HGET', key('item', id), field)
end

local function set(id, ...)
  redis.call('HSET', key('item', id), ...)
end

local function is_unfinished(id)
  local status = get(id, 'status')
  return status == 'queued' or status == 'running'
end

local function is_held(id, attempt)
  return get(id, 'status') == 'running' and tonumber(get(id, 'attempt')) == attempt
end

local function due(name)
  return redis.call('ZRANGE', key(name), '-inf', whole(now), 'BYSCORE', 'LIMIT', 0, 200)
end

local function count(amount, ...)
  redis.call('HINCRBY', key('metrics'), table.concat({...}, ' '), whole(amount))
end

local function has_room(bytes)
  local used = redis.call('HGET', key('counters', args.tenant), 'bytes') or 0
  return used + bytes <= args.max_bytes
end

local function charge(id, bytes)
  redis.call('HINCRBY', key('item', id), 'bytes', whole(bytes))
  redis.call('HINCRBY', key('counters', get(id, 'tenant')), 'bytes', whole(bytes))
end

local function create(id, kind)
  redis.call('SETNX', key('format'), args.format)
  set(id, 'id', id, 'kind', kind, 'tenant', args.tenant, 'record', args.record, 'created', whole(now))
  local order = redis.call('HINCRBY', key('counters', args.tenant), 'order', 1)
  redis.call('ZADD', key('list', args.tenant, kind), order, id)
end

-- Work that comes back keeps its place in the queue.
local function enqueue(id, queue)
  set(id, 'status', 'queued', 'queue', queue)
  redis.call('ZREM', key('leases'), id)
  redis.call('DEL', key('claims', id))
  redis.call('ZADD', key('waiting', queue), get(id, 'created'), id)
end

local deliveries = {'callback', 'write_back', 'start'}

local function pending_deliveries(id)
  local found = {}
  for _, delivery in ipairs(deliveries) do
    if get(id, delivery) == 'pending' then
      table.insert(found, delivery)
    end
  end
  return found
end

local function finish(id, status)
  set(id, 'status', status, 'finished', whole(now))
  redis.call('ZREM', key('leases'), id)
  redis.call('ZREM', key('waiting', get(id, 'queue')), id)
  redis.call('DEL', key('units', id), key('claims', id))
  if get(id, 'kind') == 'job' then
    for _, used in ipairs(cjson.decode(get(id, 'uses'))) do
      redis.call('SREM', key('users', used), id)
    end
    redis.call('ZADD', key('expiry'), whole(now + get(id, 'ttl')), id)
    redis.call('SREM', key('unfinished', get(id, 'tenant')), id)
    count(1, 'ended', get(id, 'method'), status)
    for _, delivery in ipairs(pending_deliveries(id)) do
      redis.call('ZADD', key('outbox', delivery), whole(now), id)
    end
  end
  redis.call('PUBLISH', key('ended'), id)
end

local function fail(id, problem)
  set(id, 'error', problem)
  count(1, 'failures', get(id, 'kind'), string.match(cjson.decode(problem).type, '[^:]+$'))
  finish(id, 'failed')
end

-- Queues the work again, unless `tally` has reached `most` since it last advanced.
local function retry(id, tally, most, cause, problem)
  if redis.call('HINCRBY', key('item', id), tally, 1) >= most then
    fail(id, problem)
  else
    count(1, 'retries', cause)
    enqueue(id, get(id, 'queue'))
  end
end

local function remove(id)
  local tenant, kind, name, blob = get(id, 'tenant'), get(id, 'kind'), get(id, 'name'), get(id, 'blob')
  if is_unfinished(id) then
    finish(id, 'cancelled')
  end
  charge(id, -(get(id, 'bytes') or 0))
  if name then
    redis.call('ZREM', key('name', tenant, kind, name), id)
  end
  if blob then
    redis.call('ZREM', key('holders', blob), id)
    redis.call('ZADD', key('blob_checks'), whole(now), blob)
  end
  if get(id, 'idempotency') then
    redis.call('HDEL', key('idempotency', tenant), get(id, 'idempotency'))
  end
  if get(id, 'watches') then
    redis.call('SREM', key('watchers', get(id, 'watches')), id)
  end
  for _, delivery in ipairs(pending_deliveries(id)) do
    redis.call('ZREM', key('outbox', delivery), id)
  end
  redis.call('ZREM', key('list', tenant, kind), id)
  redis.call('ZREM', key('expiry'), id)
  redis.call('UNLINK', key('item', id), key('result', id))
end
