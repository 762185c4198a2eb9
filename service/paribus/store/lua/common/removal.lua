-- These functions delete a record, with everything that refers to it or exists only for it.

local function unwatch(id)
  local name = get(id, 'watches')
  redis.call('SREM', key('watchers', name), id)
  if redis.call('EXISTS', key('watchers', name)) == 0 then
    redis.call('SREM', key('watched'), name)
  end
end

-- A key that has expired may stand for another record by now.
local function forget_request(id, request)
  if redis.call('HGET', request, 'id') == id then
    redis.call('DEL', request)
  end
end

-- `how` is 'deleted' or 'expired', for the audit log.
local function remove(id, how)
  local tenant, kind, name, blob = get(id, 'tenant'), get(id, 'kind'), get(id, 'name'), get(id, 'blob')
  audit(tenant, kind .. '.' .. how, id, {name = name or nil, version = tonumber(get(id, 'version'))})
  if is_unfinished(id) then
    finish(id, 'cancelled')
  end
  drop_files(id, '')
  charge(id, -(get(id, 'bytes') or 0))
  redis.call('HINCRBY', key('counters', tenant), 'redis_bytes', whole(0 - (get(id, 'weight') or 0)))
  if get(id, 'request') then
    forget_request(id, get(id, 'request'))
  end
  for _, request in ipairs(redis.call('LRANGE', key('requests', id), 0, -1)) do
    forget_request(id, request)
  end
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
  if kind == 'model' then
    release_reports(tenant, id)
  elseif get(id, 'report_of') then
    remove_report(id)
  elseif kind == 'subscription' then
    unwatch(id)
    redis.call('UNLINK', key('seen', id))
  end
  -- A temporary upload counts its jobs, and goes with the last of them.
  for _, used in ipairs(cjson.decode(get(id, 'uses') or '[]')) do
    if get(used, 'temporary') and redis.call('HINCRBY', key('item', used), 'jobs', -1) == 0 then
      remove(used, how)
    end
  end
  for _, delivery in ipairs(pending_deliveries(id)) do
    redis.call('ZREM', key('outbox', delivery), id)
  end
  redis.call('ZREM', key('list', tenant, kind), id)
  redis.call('ZREM', key('expiry'), id)
  redis.call('UNLINK', key('item', id), key('result', id), key('requests', id))
end
