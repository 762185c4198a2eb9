local id = args.id
if not get(id, 'id') then
  if not redis.call('ZSCORE', key('holders', args.blob), id) then
    return nil
  end
  create(id, args.kind)
  set(id, 'blob', args.blob)
  redis.call('ZADD', key('holders', args.blob), '+inf', id)
  if args.name then
    local version = redis.call('HINCRBY', key('counters', args.tenant), args.kind .. ':' .. args.name, 1)
    set(id, 'name', args.name, 'version', version)
    redis.call('ZADD', key('name', args.tenant, args.kind, args.name), version, id)
  end
  if args.queue then
    enqueue(id, args.queue)
  end
end
return redis.call('HGETALL', key('item', id))
