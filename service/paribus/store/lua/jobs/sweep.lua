-- Deletes expired records, ends overdue work, and takes back work whose lease ran out.
redis.call('ZREMRANGEBYSCORE', key('workers'), '-inf', whole(now))
redis.call('ZADD', key('workers'), whole(now + args.lease), args.worker)
redis.call('HSET', key('worker_pools'), args.worker, pool .. ' ' .. args.processes)
for _, worker in ipairs(redis.call('HKEYS', key('worker_pools'))) do
  if not redis.call('ZSCORE', key('workers'), worker) then
    redis.call('HDEL', key('worker_pools'), worker)
  end
end

-- A busy process goes from one turn to the next without a message, so they would pile up.
for _, messages in ipairs(args.broker_queues) do
  redis.call('LTRIM', messages, -100, -1)
end

for _, id in ipairs(due('postponed')) do
  if get(id, 'status') == 'queued' then
    enqueue(id, get(id, 'queue'))
  else
    redis.call('ZREM', key('postponed'), id)
  end
end

for _, id in ipairs(due('expiry')) do
  if redis.call('EXISTS', key('users', id)) == 1 then
    keep_longer(id)
  elseif #pending_deliveries(id) == 0 then
    remove(id, 'expired')
  else
    -- The end of its last delivery puts it back among those that expire.
    set(id, 'expired', 1)
    redis.call('ZREM', key('expiry'), id)
  end
end

-- After a gap in the sweeps Redis may have been away, when no holder could renew or commit.
local gap = now - (redis.call('GETSET', key('swept'), whole(now)) or now)
for _, id in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
  if gap > args.lease / 2 then
    redis.call('ZADD', key('leases'), whole(now + args.lease), id)
    set(id, 'claimed', whole(math.min(get(id, 'claimed') + gap, now)))
  elseif now - get(id, 'claimed') + (get(id, 'ran') or 0) > args.max_time then
    fail(id, args.overdue)
  end
end

for _, id in ipairs(due('leases')) do
  retry(id, 'lapses', args.max_lapses, 'lease_lapsed', args.lost)
end
