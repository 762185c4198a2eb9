-- Returns the record that an earlier request with this Idempotency-Key made, if it still exists.
-- Jobs keep their keys elsewhere.
local function earlier_reply()
  local first = args.request and redis.call('HMGET', args.request.key, 'id', 'fingerprint')
  if not (first and first[1] and get(first[1], 'id')) then
    return nil
  elseif first[2] ~= args.request.fingerprint then
    return redis.error_reply('REFUSED idempotency_key_reused')
  end
  return describe(first[1])
end

-- Any number of equal requests may lead to one record, so it keeps its first key and its latest.
local function remember_request(id)
  local MOST_LATER_KEYS = 100
  if args.request then
    redis.call('HSET', args.request.key, 'id', id, 'fingerprint', args.request.fingerprint)
    redis.call('PEXPIRE', args.request.key, whole(args.request.ttl))
    if redis.call('HSETNX', key('item', id), 'request', args.request.key) == 0
      and redis.call('RPUSH', key('requests', id), args.request.key) > MOST_LATER_KEYS then
      forget_request(id, redis.call('LPOP', key('requests', id)))
    end
    weigh(id)
  end
end
