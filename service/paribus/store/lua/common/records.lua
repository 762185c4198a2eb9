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

local function create(id, kind, record)
  redis.call('SETNX', key('format'), args.format)
  set(id, 'id', id, 'kind', kind, 'tenant', args.tenant, 'record', record, 'created', whole(now))
  local order = redis.call('HINCRBY', key('counters', args.tenant), 'order', 1)
  redis.call('ZADD', key('list', args.tenant, kind), order, id)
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
