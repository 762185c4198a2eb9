-- Saves finished units (the arguments after the first, in pairs), then goes through those wanted:
-- it returns the outcomes that others have saved, and claims a few that nobody is working on.
-- Returns nil if this process's turn is over.

local PACE_WINDOW = 60000
-- The bytes that Redis needs for a unit, besides its name and outcome.
local EACH_UNIT = 64
-- A job that has this long to go gives way to its own tenant's other work, after a turn of this length.
local LONG_REMAINDER, OWN_TURN = 60000, 10000

local id = args.id
if not is_held(id, args.attempt) then
  return nil
end
local units, claims = key('units', id), key('claims', id)

-- The pace is measured by the clock, so that helpers and waits count, over one or two windows.
local function forecast(done, total)
  local here = {now, done}
  local pace = cjson.decode(get(id, 'pace') or cjson.encode({here, here}))
  if now - pace[2][1] > PACE_WINDOW then
    pace = {pace[2], here}
  end
  set(id, 'pace', cjson.encode(pace))
  if done > pace[1][2] then
    set(id, 'ends', whole(now + (total - done) * (now - pace[1][1]) / (done - pace[1][2])))
  end
end

local function should_stop_helping(state, tenant, own)
  for _, other in ipairs(own.offers) do
    if other ~= id and on_job(state, other) < on_job(state, id) then
      return true
    end
  end
  return #own.lanes > 0 or is_owed_to_another(state, tenant)
end

-- A quick worker would soon hand a slow job over anyway, so another tenant need not wait for that.
local function is_in_the_way(state, tenant)
  for other in pairs(state.wants) do
    if other ~= tenant then
      return args.is_slow and not serves(pool, 'long')
    end
  end
  return false
end

local function gives_way(state)
  local tenant = get(id, 'tenant')
  local own = state.wants[tenant] or {lanes = {}, offers = {}}
  if not args.is_owner then
    return should_stop_helping(state, tenant, own)
  end
  if on_job(state, id) > 0 then  -- Its helpers go first, or their units would be lost.
    return false
  end
  local is_long = (get(id, 'ends') or 0) - now > LONG_REMAINDER
  if is_long and #own.lanes > 0 and now - get(id, 'claimed') > OWN_TURN then
    set(id, 'place', whole(now))
  elseif not (is_owed_to_another(state, tenant) or is_in_the_way(state, tenant)) then
    return false
  end
  count(1, 'retries', 'gave_way')
  end_turn(id)
  -- A slow job on a small table would come straight back to the quick workers, and hold others up.
  enqueue(id, args.is_slow and 'long' or get(id, 'queue'))
  return true
end

local added = 0
for i = 2, #ARGV, 2 do
  added = added + redis.call('HSETNX', units, ARGV[i], ARGV[i + 1]) * (EACH_UNIT + #ARGV[i] + #ARGV[i + 1])
end
local done = redis.call('HLEN', units)
local total = math.max(done, args.total)
set(id, 'done', done, 'total', total)
if added > 0 then
  redis.call('HINCRBY', key('item', id), 'unit_bytes', whole(added))
  weigh(id)
  set(id, 'deaths', 0, 'lapses', 0)  -- Work that advances is not what keeps killing workers.
  unset(id, 'stalled')
  forecast(done, total)
end
if args.may_give_way and #args.wanted > 0 and gives_way(account(id)) then
  return nil
end

local found, claimed, free = {}, {}, 0
for _, unit in ipairs(args.wanted) do
  local outcome = redis.call('HGET', units, unit)
  if outcome then
    table.insert(found, unit)
    table.insert(found, outcome)
  elseif tonumber(redis.call('HGET', claims, unit) or 0) < now then
    if #claimed == args.most then
      free = 1
      break
    end
    redis.call('HSET', claims, unit, whole(now + args.lease))
    table.insert(claimed, unit)
  end
end
if free == 0 then
  redis.call('SREM', key('offers'), id)
end
return {found, claimed, free}
