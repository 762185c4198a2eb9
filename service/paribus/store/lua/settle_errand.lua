-- Without a status, this renews the lease. Only the newest attempt counts.
local id, errand = args.id, args.errand
if get(id, errand) ~= 'pending' or tonumber(get(id, errand .. '_attempts')) ~= args.attempt then
  return 0
end
if args.delay then
  redis.call('ZADD', key('outbox', errand), whole(now + args.delay), id)
end
if args.status then
  set(id, errand, args.status, errand .. '_error', args.error or 'null')
  if args.status == 'pending' then
    set(id, errand .. '_next', whole(now + args.delay))
  else
    redis.call('ZREM', key('outbox', errand), id)
    if get(id, 'expired') then
      redis.call('ZADD', key('expiry'), whole(now + args.grace), id)
    end
  end
end
return 1
