-- Without a status, this renews the lease. Only the newest attempt counts.
local id, delivery = args.id, args.kind
if get(id, delivery) ~= 'pending' or tonumber(get(id, delivery .. '_attempts')) ~= args.attempt then
  return 0
end
if args.delay then
  redis.call('ZADD', key('outbox', delivery), whole(now + args.delay), id)
end
if args.status then
  set(id, delivery, args.status, delivery .. '_error', args.error or 'null')
  if args.status == 'pending' then
    set(id, delivery .. '_next', whole(now + args.delay))
  else
    redis.call('ZREM', key('outbox', delivery), id)
    if get(id, 'expired') then
      redis.call('ZADD', key('expiry'), whole(now + args.grace), id)
    end
  end
end
return 1
