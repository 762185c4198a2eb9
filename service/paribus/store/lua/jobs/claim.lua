-- Ends this process's turn, and starts its next, for the tenant that is furthest behind. It takes
-- that tenant's first waiting work, or else helps with a running job. Returns whether the process
-- owns the work, and the record.

local function first_waiting(lanes)
  local best, best_place
  for _, name in ipairs(lanes) do
    local first = redis.call('ZRANGE', key('lane', name), 0, 0, 'WITHSCORES')
    local place = tonumber(first[2])
    -- A process alternates between the two queues, so that neither holds the other up.
    if place > 0 and not serves(string.match(name, '%S+'), args.prefer) then
      place = place + now
    end
    if not best or place < best_place then
      best, best_place = first[1], place
    end
  end
  return best
end

local function own(id)
  -- Another release may have computed its units by other defaults, so they are not mixed with ours.
  if get(id, 'release') ~= args.release then
    redis.call('DEL', key('units', id), key('notes', id))
    drop_files(id, '')
    unset(id, 'pace', 'ends', 'done', 'total', 'unit_bytes')
    set(id, 'release', args.release)
  end
  redis.call('HINCRBY', key('item', id), 'attempt', 1)
  redis.call('HSETNX', key('item', id), 'started', whole(now))
  withdraw(id)
  set(id, 'status', 'running', 'claimed', whole(now))
  redis.call('ZADD', key('leases'), whole(now + args.lease), id)
end

local function next_work()
  local state, tenant = account(nil), nil
  for other in pairs(state.wants) do
    if not tenant or standing(state, other) < standing(state, tenant) then
      tenant = other
    end
  end
  if not tenant then
    return nil
  end
  local wanted = state.wants[tenant]
  if #wanted.lanes == 0 then
    table.sort(wanted.offers, function(a, b) return on_job(state, a) < on_job(state, b) end)
    redis.call('SREM', key('offers'), wanted.offers[1])
    return wanted.offers[1], 0
  end
  local id = first_waiting(wanted.lanes)
  own(id)
  return id, 1
end

if args.is_leaving then
  account(nil)
  return nil
end
local id, is_owner = next_work()
if not id then
  return nil
end
account(id)
return {is_owner, redis.call('HGETALL', key('item', id))}
