-- Returns the new job, or the first one with this idempotency key, or nil if an upload is gone.
local id = args.idempotency and redis.call('HGET', key('idempotency', args.tenant), args.idempotency)
id = id or args.id
if not get(id, 'id') then
  for _, used in ipairs(args.uses) do
    if not get(used, 'id') then
      return nil
    end
  end
  if redis.call('SCARD', key('unfinished', args.tenant)) >= args.max_jobs then
    return redis.error_reply('REFUSED too_many_jobs')
  end
  if not has_room(0) then
    return redis.error_reply('REFUSED quota_exceeded')
  end
  create(id, 'job', args.record)
  audit(args.tenant, 'job.created', id, args.details)
  charge(id, #args.record)
  set(id, 'method', args.method, 'needs', args.needs)
  redis.call('SADD', key('unfinished', args.tenant), id)
  set(id, 'uses', cjson.encode(args.uses), 'ttl', whole(args.ttl), 'fingerprint', args.fingerprint)
  for _, used in ipairs(args.uses) do
    redis.call('SADD', key('users', used), id)
    if get(used, 'temporary') and args.is_subscribed then
      stop_expiry(used, 'temporary', 'jobs')
    elseif get(used, 'temporary') then
      stop_expiry(used)
      redis.call('HINCRBY', key('item', used), 'jobs', 1)
    end
  end
  if args.idempotency then
    set(id, 'idempotency', args.idempotency)
    redis.call('HSET', key('idempotency', args.tenant), args.idempotency, id)
  end
  for _, delivery in ipairs(deliveries) do
    if args[delivery] then
      set(id, delivery, 'pending')
    end
  end
  enqueue(id, args.queue)
end
return describe(id)
