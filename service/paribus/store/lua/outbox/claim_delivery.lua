-- Takes the delivery that has been due longest. It is due again when its lease runs out.
local delivery = args.kind
local outbox = key('outbox', delivery)
local id = due('outbox:' .. delivery)[1]
if not id then
  return nil
end
-- A new version that was postponed, as it is for its tags, has come due behind any backfill.
if get(id, 'urgent') == '0' then
  local latest = redis.call('ZRANGE', outbox, whole(now), '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, 200)
  for _, other in ipairs(latest) do
    id = get(other, 'urgent') == '1' and other or id
  end
end
redis.call('ZADD', outbox, whole(now + args.lease), id)
redis.call('HINCRBY', key('item', id), delivery .. '_attempts', 1)
unset(id, delivery .. '_next')
return redis.call('HGETALL', key('item', id))
