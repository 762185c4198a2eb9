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

local function release_blob(blob, id)
  redis.call('ZREM', key('holders', blob), id)
  redis.call('ZADD', key('blob_checks'), whole(now), blob)
end

local function drop_file(id, name)
  local file = cjson.decode(redis.call('HGET', key('files', id), name))
  redis.call('HDEL', key('files', id), name)
  release_blob(file.blob, id)
  charge(id, -file.bytes)
end

local function drop_files(id, prefix)
  for _, name in ipairs(redis.call('HKEYS', key('files', id))) do
    if string.sub(name, 1, #prefix) == prefix then
      drop_file(id, name)
    end
  end
end

local function create(id, kind)
  redis.call('SETNX', key('format'), args.format)
  set(id, 'id', id, 'kind', kind, 'tenant', args.tenant, 'record', args.record, 'created', whole(now))
  local order = redis.call('HINCRBY', key('counters', args.tenant), 'order', 1)
  redis.call('ZADD', key('list', args.tenant, kind), order, id)
end

-- What a subscription has imported expires once nothing has used it for `keep` milliseconds.
local function keep_longer(id)
  if get(id, 'keep') then
    set(id, 'kept_until', whole(now + get(id, 'keep')))
    redis.call('ZADD', key('expiry'), get(id, 'kept_until'), id)
  end
end

local queues = {'quick', 'long'}

-- A lane is a queue and the abilities that its work needs, as in 'long+files'. A pool's name lists
-- the queues and abilities of its workers in the same way. Each tenant waits in lanes of its own.
local function lane_of(id, queue)
  return (queue or get(id, 'queue')) .. '+' .. (get(id, 'needs') or 'files')
end

local function own_lane(id)
  return lane_of(id) .. ' ' .. get(id, 'tenant')
end

local function serves(pool, lane)
  for word in string.gmatch(lane, '[^+]+') do
    if not string.find('+' .. pool .. '+', '+' .. word .. '+', 1, true) then
      return false
    end
  end
  return true
end

-- How many processes each has. A worker of the first release does not say what it serves.
local function live_pools()
  local found = {}
  for _, worker in ipairs(redis.call('ZRANGE', key('workers'), whole(now), '+inf', 'BYSCORE')) do
    local said = redis.call('HGET', key('worker_pools'), worker) or 'files+long+quick 1'
    local pool, processes = string.match(said, '(%S+) (%d+)')
    found[pool] = (found[pool] or 0) + processes
  end
  return found
end

local function is_served(lane, pools)
  for pool in pairs(pools) do
    if serves(pool, lane) then
      return true
    end
  end
  return false
end

-- Work that comes back keeps its place. Inspections go first, as submissions are checked by them.
local function join_lane(id)
  local place = (get(id, 'place') or get(id, 'created')) - (get(id, 'kind') == 'model' and 2^50 or 0)
  redis.call('ZADD', key('lane', own_lane(id)), whole(place), id)
  redis.call('SADD', key('lanes'), own_lane(id))
end

local function leave_lane(name, id)
  redis.call('ZREM', key('lane', name), id)
  if redis.call('EXISTS', key('lane', name)) == 0 then
    redis.call('SREM', key('lanes'), name)
  end
end

-- Takes work from wherever it waits or runs.
local function withdraw(id)
  redis.call('ZREM', key('waiting', get(id, 'queue')), id)
  leave_lane(own_lane(id), id)
  redis.call('ZREM', key('postponed'), id)
  redis.call('HDEL', key('item', id), 'postponed', 'resumes')
  redis.call('ZREM', key('leases'), id)
  redis.call('SREM', key('offers'), id)
  redis.call('DEL', key('claims', id))
end

local function enqueue(id, queue)
  if get(id, 'queue') then
    withdraw(id)
  end
  set(id, 'status', 'queued', 'queue', queue)
  redis.call('ZADD', key('waiting', queue), get(id, 'created'), id)
  join_lane(id)
end

-- A record's fields, and for work that waits its place and whether any worker can serve it.
local function describe(id)
  local fields = redis.call('HGETALL', key('item', id))
  if get(id, 'status') ~= 'queued' then
    return fields
  end
  local ahead = redis.call('ZRANK', key('lane', own_lane(id)), id)
  if ahead then
    table.insert(fields, 'position')
    table.insert(fields, whole(ahead + 1))
  end
  if not is_served(lane_of(id), live_pools()) then
    table.insert(fields, 'unserved')
    table.insert(fields, lane_of(id))
  end
  return fields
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
  withdraw(id)
  redis.call('DEL', key('units', id), key('notes', id))
  drop_files(id, status == 'succeeded' and 'unit ' or '')
  if get(id, 'kind') == 'job' then
    for _, used in ipairs(cjson.decode(get(id, 'uses'))) do
      redis.call('SREM', key('users', used), id)
      keep_longer(used)
    end
    redis.call('ZADD', key('expiry'), whole(now + get(id, 'ttl')), id)
    redis.call('SREM', key('unfinished', get(id, 'tenant')), id)
    count(1, 'ended', get(id, 'method'), status)
    for _, delivery in ipairs(pending_deliveries(id)) do
      redis.call('ZADD', key('outbox', delivery), whole(now), id)
    end
  end
  redis.pcall('PUBLISH', key('ended'), id)  -- a refusal must not leave the step half done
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

local function unwatch(id)
  local name = get(id, 'watches')
  redis.call('SREM', key('watchers', name), id)
  if redis.call('EXISTS', key('watchers', name)) == 0 then
    redis.call('SREM', key('watched'), name)
  end
end

local function remove(id)
  local tenant, kind, name, blob = get(id, 'tenant'), get(id, 'kind'), get(id, 'name'), get(id, 'blob')
  if is_unfinished(id) then
    finish(id, 'cancelled')
  end
  drop_files(id, '')
  charge(id, -(get(id, 'bytes') or 0))
  if name then
    redis.call('ZREM', key('name', tenant, kind, name), id)
  end
  if blob then
    release_blob(blob, id)
  end
  if get(id, 'idempotency') then
    redis.call('HDEL', key('idempotency', tenant), get(id, 'idempotency'))
  end
  if get(id, 'origin') and redis.call('HGET', key('imports', tenant), get(id, 'origin')) == id then
    redis.call('HDEL', key('imports', tenant), get(id, 'origin'))
  end
  if kind == 'subscription' then
    unwatch(id)
    redis.call('UNLINK', key('seen', id))
  end
  for _, delivery in ipairs(pending_deliveries(id)) do
    redis.call('ZREM', key('outbox', delivery), id)
  end
  redis.call('ZREM', key('list', tenant, kind), id)
  redis.call('ZREM', key('expiry'), id)
  redis.call('UNLINK', key('item', id), key('result', id))
end
