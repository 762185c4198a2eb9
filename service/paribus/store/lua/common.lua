-- Put before every script. Each script is one atomic step of the store, and takes one JSON argument.

local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')  -- Redis's clock, so that hosts need not agree on the time
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(...)
  return 'paribus:' .. table.concat({...}, ':')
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

local function create(id, kind)
  set(id, 'id', id, 'kind', kind, 'tenant', args.tenant, 'record', args.record, 'created', whole(now))
  local order = redis.call('HINCRBY', key('counters', args.tenant), 'order', 1)
  redis.call('ZADD', key('list', args.tenant, kind), order, id)
end

-- Work that comes back keeps its place in the line.
local function enqueue(id, queue)
  set(id, 'status', 'queued', 'queue', queue)
  redis.call('ZREM', key('leases'), id)
  redis.call('ZADD', key('waiting', queue), get(id, 'created'), id)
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
  end
  redis.call('PUBLISH', key('ended'), id)
end

local function remove(id)
  local tenant, kind, name, blob = get(id, 'tenant'), get(id, 'kind'), get(id, 'name'), get(id, 'blob')
  if is_unfinished(id) then
    finish(id, 'cancelled')
  end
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
  redis.call('ZREM', key('list', tenant, kind), id)
  redis.call('ZREM', key('expiry'), id)
  redis.call('UNLINK', key('item', id), key('result', id))
end
