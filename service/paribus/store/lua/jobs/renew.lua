-- The owner renews its lease; it and its helpers renew their claims on units.
if not is_held(args.id, args.attempt) then
  return 0
end
if args.is_owner then
  redis.call('ZADD', key('leases'), whole(now + args.lease), args.id)
end
for _, unit in ipairs(args.units) do
  redis.call('HSET', key('claims', args.id), unit, whole(now + args.lease))
end
if args.wants_help then
  redis.call('SADD', key('offers'), args.id)
end
account(args.id)
return 1
