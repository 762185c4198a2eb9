-- These functions decide whose turn it is. A turn is the time that a process spends on one claim.
--
-- Each pool of workers shares its own time equally among the tenants that want it. A tenant's
-- balance is the time that it has had beyond the others. Its standing adds to that for each process
-- that it holds, so that several processes settle on a split and do not all change sides at once.

local CREDIT = 2000  -- A newcomer starts this many milliseconds ahead of those being served.
local MARGIN = 1000  -- A process gives way once its tenant leads by this many milliseconds.
local PER_PROCESS = 1000
local DAY = 24 * 3600 * 1000

local pool = args.pool

-- Returns what each of the pool's processes works on.
local function turns()
  local found, flat = {}, redis.call('HGETALL', key('turns', pool))
  for i = 1, #flat, 2 do
    local tenant, id, charged = string.match(flat[i + 1], '(%S+) (%S+) (%d+)')
    if now - charged > args.lease then
      redis.call('HDEL', key('turns', pool), flat[i])
    else
      found[flat[i]] = {tenant = tenant, id = id, charged = tonumber(charged)}
    end
  end
  return found
end

-- Returns, for each tenant, the lanes that a pool serves and the running jobs that it can help with.
local function wants(of_pool)
  local found = {}
  local function of(tenant)
    found[tenant] = found[tenant] or {lanes = {}, offers = {}}
    return found[tenant]
  end
  for _, name in ipairs(redis.call('SMEMBERS', key('lanes'))) do
    local lane, tenant = string.match(name, '(%S+) (%S+)')
    if serves(of_pool, lane) then
      table.insert(of(tenant).lanes, name)
    end
  end
  for _, id in ipairs(redis.call('SMEMBERS', key('offers'))) do
    if get(id, 'status') ~= 'running' then
      redis.call('SREM', key('offers'), id)
    elseif get(id, 'release') == args.release and serves(of_pool, lane_of(id, 'long')) then
      table.insert(of(get(id, 'tenant')).offers, id)
    end
  end
  return found
end

-- Charges this process's time since the last call, and notes what it works on from now, if anything.
local function account(id)
  local state = {turns = turns(), wants = wants(pool), held = {}}
  local balances = cjson.decode(redis.call('HGET', key('balances'), pool) or '{}')
  local last = state.turns[args.process]
  if last then
    local spent = math.max(now - last.charged, 0)
    redis.call('HINCRBY', key('worked', last.tenant), whole(math.floor(now / DAY)), whole(spent))
    local least = (balances[last.tenant] or 0) + spent
    balances[last.tenant] = least
    for tenant in pairs(state.wants) do
      least = math.min(least, balances[tenant] or 0)
    end
    -- Only a tenant that waits can fall far behind, so nobody saves up time by staying away.
    for tenant, balance in pairs(balances) do
      balance = balance - math.max(least - CREDIT, 0)
      balances[tenant] = balance > 0 and balance or nil
    end
    redis.call('HSET', key('balances'), pool, cjson.encode(balances))
  end
  if id then
    local turn = table.concat({get(id, 'tenant'), id, whole(now)}, ' ')
    redis.call('HSET', key('turns', pool), args.process, turn)
  elseif last then
    redis.call('HDEL', key('turns', pool), args.process)
  end
  state.turns[args.process] = nil
  for _, turn in pairs(state.turns) do
    state.held[turn.tenant] = (state.held[turn.tenant] or 0) + 1
    state.held[key(turn.id)] = (state.held[key(turn.id)] or 0) + 1
  end
  state.balances = balances
  return state
end

-- These count the pool's other processes, and not the caller.
local function on_tenant(state, tenant)
  return state.held[tenant] or 0
end

local function on_job(state, id)
  return state.held[key(id)] or 0
end

local function standing(state, tenant)
  return (state.balances[tenant] or 0) + PER_PROCESS * on_tenant(state, tenant)
end

local function is_owed_to_another(state, tenant)
  for other, wanted in pairs(state.wants) do
    local can_use = #wanted.lanes > 0 or on_tenant(state, other) < on_tenant(state, tenant)
    if can_use and standing(state, tenant) - standing(state, other) > MARGIN then
      return true
    end
  end
  return false
end

-- Keeps the time of a turn that ends by no fault, since the time limit is on all turns together.
local function end_turn(id)
  redis.call('HINCRBY', key('item', id), 'ran', whole(now - get(id, 'claimed')))
end
