-- A record is one hash. These functions create it, and account for its bytes and its files.

local function get(id, field)
  return redis.call('HGET', key('item', id), field)
end

local function set(id, ...)
  redis.call('HSET', key('item', id), ...)
end

local function unset(id, ...)
  redis.call('HDEL', key('item', id), ...)
end

-- Counts what a record takes up in Redis against its tenant. Call it whenever a record has grown.
local function weigh(id)
  local OVERHEAD, EACH_FIELD, EACH_FILE, EACH_KEY = 1024, 64, 768, 512
  local item = key('item', id)
  local size = OVERHEAD + redis.call('STRLEN', key('result', id)) + (get(id, 'unit_bytes') or 0)
  size = size + EACH_FILE * redis.call('HLEN', key('files', id))
  size = size + EACH_KEY * redis.call('LLEN', key('requests', id)) + (get(id, 'seen_bytes') or 0)
  for _, field in ipairs(redis.call('HKEYS', item)) do
    size = size + EACH_FIELD + redis.call('HSTRLEN', item, field)
  end
  local growth = size - (get(id, 'weight') or 0)
  redis.call('HINCRBY', key('counters', get(id, 'tenant')), 'redis_bytes', whole(growth))
  set(id, 'weight', whole(size))
end

local function create(id, kind, record)
  redis.call('SETNX', key('format'), args.format)
  set(id, 'id', id, 'kind', kind, 'tenant', args.tenant, 'record', record, 'created', whole(now))
  local order = redis.call('HINCRBY', key('counters', args.tenant), 'order', 1)
  redis.call('ZADD', key('list', args.tenant, kind), order, id)
  weigh(id)
end

local function has_room(bytes)
  local used = redis.call('HMGET', key('counters', args.tenant), 'bytes', 'redis_bytes')
  return (used[1] or 0) + bytes <= args.max_bytes
    and (used[2] or 0) + #(args.record or '') <= args.max_redis_bytes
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

local function expire_upload(id, milliseconds)
  set(id, 'kept_until', whole(now + milliseconds))
  redis.call('ZADD', key('expiry'), whole(now + milliseconds), id)
end

-- What a subscription has imported expires once nothing has used it for `keep` milliseconds.
local function keep_longer(id)
  if get(id, 'keep') then
    expire_upload(id, get(id, 'keep'))
  end
end

-- Unsets `kept_until` and any further fields, so that the upload has no time of expiry.
local function stop_expiry(id, ...)
  unset(id, 'kept_until', ...)
  redis.call('ZREM', key('expiry'), id)
end
