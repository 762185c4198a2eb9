local id = args.id
if not get(id, 'id') then
  if not redis.call('ZSCORE', key('holders', args.blob), id) then
    return redis.error_reply('REFUSED unavailable')
  end
  if not has_room(args.bytes) then
    redis.call('ZREM', key('holders', args.blob), id)
    redis.call('ZADD', key('blob_checks'), whole(now), args.blob)
    return redis.error_reply('REFUSED quota_exceeded')
  end
  create(id, args.kind)
  charge(id, args.bytes)
  set(id, 'blob', args.blob)
  redis.call('ZADD', key('holders', args.blob), '+inf', id)
  if args.name then
    local version = redis.call('HINCRBY', key('counters', args.tenant), args.kind .. ':' .. args.name, 1)
    set(id, 'name', args.name, 'version', version)
    redis.call('ZADD', key('name', args.tenant, args.kind, args.name), version, id)
  end
  if args.queue then
    set(id, 'needs', args.needs)
    enqueue(id, args.queue)
  end
end
return describe(id)
