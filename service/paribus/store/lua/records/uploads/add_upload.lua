-- Returns the new record, or that of an earlier request with this key, or that of an equal import.
local id = args.id

-- An import must leave its name standing for it, and may succeed where an earlier one failed.
local function equal_import()
  local first = args.origin and redis.call('HGET', key('imports', args.tenant), args.origin)
  if not first or get(first, 'status') == 'failed' then
    return nil
  end
  local latest = args.name and redis.call('ZRANGE', key('name', args.tenant, args.kind, args.name), -1, -1)[1]
  return (not latest or latest == first) and first
end

if not get(id, 'id') then
  local earlier, equal = earlier_reply(), equal_import()
  if earlier then
    release_blob(args.blob, id)
    return earlier
  elseif equal then
    release_blob(args.blob, id)
    id = equal
  elseif not redis.call('ZSCORE', key('holders', args.blob), id) then
    return redis.error_reply('REFUSED too_late')
  elseif not has_room(args.bytes) then
    release_blob(args.blob, id)
    return redis.error_reply('REFUSED quota_exceeded')
  else
    create(id, args.kind, args.record)
    charge(id, args.bytes)
    set(id, 'blob', args.blob)
    redis.call('ZADD', key('holders', args.blob), '+inf', id)
    if args.name then
      local version = redis.call('HINCRBY', key('counters', args.tenant), args.kind .. ':' .. args.name, 1)
      if version == 1 then
        -- No version is ever given twice, so the name's counter outlives its uploads.
        redis.call('HINCRBY', key('counters', args.tenant), 'redis_bytes', whole(64 + #args.name))
      end
      set(id, 'name', args.name, 'version', version)
      redis.call('ZADD', key('name', args.tenant, args.kind, args.name), version, id)
    end
    audit(args.tenant, args.kind .. '.created', id, {
      name = args.name, version = tonumber(get(id, 'version')), sha256 = args.sha256,
    })
    if args.origin then
      set(id, 'origin', args.origin)
      redis.call('HSET', key('imports', args.tenant), args.origin, id)
    end
    if args.keep then
      set(id, 'keep', whole(args.keep))
    end
    if args.await_job then
      set(id, 'temporary', 1)
      expire_upload(id, args.await_job)
    end
    if args.queue then
      set(id, 'needs', args.needs)
      enqueue(id, args.queue)
    end
  end
  remember_request(id)
  keep_longer(id)
end
return describe(id)
