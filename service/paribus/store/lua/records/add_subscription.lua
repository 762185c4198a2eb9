local id = args.id
if not get(id, 'id') then
  if redis.call('ZCARD', key('list', args.tenant, 'subscription')) >= args.most then
    return redis.error_reply('REFUSED limit_exceeded')
  end
  if not has_room(#args.record) then
    return redis.error_reply('REFUSED quota_exceeded')
  end
  create(id, 'subscription')
  charge(id, #args.record)
  set(id, 'watches', args.watches)
  redis.call('SADD', key('watchers', args.watches), id)
end
return redis.call('HGETALL', key('item', id))
