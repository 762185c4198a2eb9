-- Adds a subscription, or changes the one whose rule is `replaces`. Returns nil if a dataset is gone.
local id, earlier = args.id, earlier_reply()
if earlier then
  return earlier
end
local own = redis.call('ZRANGE', key('list', args.tenant, 'subscription'), 0, -1)
local size = 0
for _, other in ipairs(own) do
  size = size + redis.call('HSTRLEN', key('item', other), 'record')
  if get(other, 'record') == args.record then
    if args.replaces and other ~= id then
      return redis.error_reply('REFUSED duplicate_subscription')
    end
    remember_request(other)
    return redis.call('HGETALL', key('item', other))
  end
end
for _, used in ipairs(args.uses) do
  if not get(used, 'id') then
    return nil
  end
end
if args.replaces and get(id, 'record') ~= args.replaces then
  return redis.error_reply('REFUSED changed_meanwhile')
end
local growth = #args.record - #(args.replaces or '')
if (not args.replaces and #own >= args.most) or (growth > 0 and size + growth > args.most_bytes) then
  return redis.error_reply('REFUSED limit_exceeded')
end
if growth > 0 and not has_room(growth) then
  return redis.error_reply('REFUSED quota_exceeded')
end

if args.replaces then
  local old, new = cjson.decode(args.replaces), cjson.decode(args.record)
  local watches_others = old.registered_model ~= new.registered_model or old.alias ~= new.alias
  -- What it now watches counts from the last poll, so that nothing is missed and nothing backfilled.
  if watches_others and get(id, 'polled') then
    set(id, 'since', get(id, 'polled'))
  end
  if watches_others or old.backfill ~= new.backfill then
    unset(id, 'polled')
  end
  unwatch(id)
  set(id, 'record', args.record)
else
  create(id, 'subscription', args.record)
  set(id, 'since', whole(now))
  remember_request(id)
end
audit(args.tenant, args.replaces and 'subscription.changed' or 'subscription.created', id, args.details)
-- The subscription's datasets must stay, even if they were temporary or imported input examples.
for _, used in ipairs(args.uses) do
  stop_expiry(used, 'keep', 'temporary', 'jobs')
end
charge(id, growth)
weigh(id)
set(id, 'watches', args.watches)
redis.call('SADD', key('watchers', args.watches), id)
redis.call('SADD', key('watched'), args.watches)
redis.call('DEL', key('poll'))
return redis.call('HGETALL', key('item', id))
