-- Work waits in a lane. A lane's name is a queue and what its work needs, as in 'long+files', and
-- each tenant has lanes of its own. A pool's name lists what its workers serve in the same way.

local function lane_of(id, queue)
  return (queue or get(id, 'queue')) .. '+' .. get(id, 'needs')
end

local function own_lane(id)
  return lane_of(id) .. ' ' .. get(id, 'tenant')
end

local function serves(pool, lane)
  for word in string.gmatch(lane, '[^+]+') do
    if not string.find('+' .. pool .. '+', '+' .. word .. '+', 1, true) then
      return false
    end
  end
  return true
end

-- Returns the number of live processes in each pool.
local function live_pools()
  local found = {}
  for _, worker in ipairs(redis.call('ZRANGE', key('workers'), whole(now), '+inf', 'BYSCORE')) do
    local pool, processes = string.match(redis.call('HGET', key('worker_pools'), worker), '(%S+) (%d+)')
    found[pool] = (found[pool] or 0) + processes
  end
  return found
end

local function is_served(lane, pools)
  for pool in pairs(pools) do
    if serves(pool, lane) then
      return true
    end
  end
  return false
end

-- Takes work from wherever it waits or runs.
local function withdraw(id)
  local lane = own_lane(id)
  redis.call('ZREM', key('waiting', get(id, 'queue')), id)
  redis.call('ZREM', key('lane', lane), id)
  if redis.call('EXISTS', key('lane', lane)) == 0 then
    redis.call('SREM', key('lanes'), lane)
  end
  redis.call('ZREM', key('postponed'), id)
  unset(id, 'postponed', 'resumes')
  redis.call('ZREM', key('leases'), id)
  redis.call('SREM', key('offers'), id)
  redis.call('DEL', key('claims', id))
end

local function enqueue(id, queue)
  if get(id, 'queue') then
    withdraw(id)
  end
  set(id, 'status', 'queued', 'queue', queue)
  redis.call('ZADD', key('waiting', queue), get(id, 'created'), id)
  -- Work that comes back keeps its place. Inspections go first, as submissions are checked by them.
  local place = (get(id, 'place') or get(id, 'created')) - (get(id, 'kind') == 'model' and 2^50 or 0)
  redis.call('ZADD', key('lane', own_lane(id)), whole(place), id)
  redis.call('SADD', key('lanes'), own_lane(id))
end

-- Returns a record's fields. For work that waits, it adds its place and whether no worker serves it.
local function describe(id)
  local fields = redis.call('HGETALL', key('item', id))
  if get(id, 'status') ~= 'queued' then
    return fields
  end
  local ahead = redis.call('ZRANK', key('lane', own_lane(id)), id)
  if ahead then
    table.insert(fields, 'position')
    table.insert(fields, whole(ahead + 1))
  end
  if not is_served(lane_of(id), live_pools()) then
    table.insert(fields, 'unserved')
    table.insert(fields, lane_of(id))
  end
  return fields
end
