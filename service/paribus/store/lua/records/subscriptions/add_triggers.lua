-- Stores a trigger for each of `versions` that is news to the subscription, and returns the last
-- one's fields. What it has seen outlives the triggers, so that a poll and a webhook agree for ever.
local seen, cause = key('seen', args.subscription), args.cause
local HEAD_START = 24 * 3600 * 1000

local function read(field)
  local text = redis.call('HGET', seen, field)
  return text and cjson.decode(text)
end

local function write(field, value)
  local text = cjson.encode(value)
  if redis.call('HSET', seen, field, text) == 1 then
    redis.call('HINCRBY', key('item', args.subscription), 'seen_bytes', whole(64 + #field + #text))
    weigh(args.subscription)
  end
end

local function has_alias_moved(one)
  local field = 'alias:' .. one.alias .. ':' .. one.name
  local last = read(field)
  local moved, by = not last or last.version ~= one.version, 'poll'
  if cause == 'webhook' then
    -- Setting an alias again counts too, unless this is the event of a move that a poll saw first.
    moved, by = moved or (last.by ~= 'poll' and last.by ~= one.id), one.id
  elseif last and last.time >= (args.read_at or math.huge) then
    return false  -- A webhook has told of it since MLflow was read.
  elseif not last and one.is_old and not args.backfills then
    moved, by = false, 'baseline'
  elseif not moved and not (args.backfills and last.by == 'baseline') then
    return false
  else
    moved = true
  end
  write(field, {version = one.version, time = now, by = by})
  return moved
end

local function is_news(one, last)
  if cause == 'gate' and (last and last.trigger or nil) ~= args.replaces then
    return false
  end
  local moved = one.alias and has_alias_moved(one)
  if cause == 'gate' or cause == 'request' then
    return true
  elseif one.alias then
    return moved
  end
  -- A number comes back when a registered model is deleted and made again.
  return not last or (cause == 'poll' and one.time > last.time)
end

local rule = get(args.subscription, 'record')
if not rule or rule ~= (args.rule or rule) then
  return {}
end
if cause == 'request' and not has_room(0) then
  return redis.error_reply('REFUSED quota_exceeded')
end
local id
for _, one in ipairs(args.versions) do
  local field = 'version:' .. whole(one.version) .. ':' .. one.name
  local last = read(field)
  id = one.id
  if not get(id, 'id') and is_news(one, last) then
    create(id, 'trigger', one.record)
    audit(args.tenant, 'trigger.created', id, {
      subscription = args.subscription, registered_model = one.name, version = one.version, cause = cause,
    })
    charge(id, #one.record)
    set(id, 'start', 'pending', 'urgent', one.is_old and 0 or 1)
    -- New versions do not wait for anyone's backfill.
    redis.call('ZADD', key('outbox', 'start'), whole(one.is_old and now or now - HEAD_START), id)
    redis.call('ZADD', key('expiry'), whole(now + args.ttl), id)
    local time = math.max(one.time or now, last and last.time or 0)
    write(field, {trigger = id, time = time})
  end
end
return redis.call('HGETALL', key('item', id))
