-- These functions end a job or an inspection, and put what a job then owes into the outbox.

local deliveries = {'callback', 'write_back', 'start'}

local function is_unfinished(id)
  local status = get(id, 'status')
  return status == 'queued' or status == 'running'
end

-- Only the newest attempt may save units or end the work.
local function is_held(id, attempt)
  return get(id, 'status') == 'running' and tonumber(get(id, 'attempt')) == attempt
end

local function pending_deliveries(id)
  local found = {}
  for _, delivery in ipairs(deliveries) do
    if get(id, delivery) == 'pending' then
      table.insert(found, delivery)
    end
  end
  return found
end

local function finish(id, status)
  set(id, 'status', status, 'finished', whole(now))
  withdraw(id)
  redis.call('DEL', key('units', id), key('notes', id))
  drop_files(id, status == 'succeeded' and 'unit ' or '')
  unset(id, 'unit_bytes')
  weigh(id)
  if get(id, 'kind') == 'job' then
    for _, used in ipairs(cjson.decode(get(id, 'uses'))) do
      redis.call('SREM', key('users', used), id)
      keep_longer(used)
    end
    schedule_expiry(id)
    if status == 'succeeded' and get(id, 'method') == 'report' then
      add_report(id)
    end
    redis.call('SREM', key('unfinished', get(id, 'tenant')), id)
    count(1, 'ended', get(id, 'method'), status)
    for _, delivery in ipairs(pending_deliveries(id)) do
      redis.call('ZADD', key('outbox', delivery), whole(now), id)
    end
  end
  -- If Redis's ACL refuses the channel, the step must still not be left half done.
  redis.pcall('PUBLISH', key('ended'), id)
end

local function fail(id, problem)
  set(id, 'error', problem)
  count(1, 'failures', get(id, 'kind'), string.match(cjson.decode(problem).type, '[^:]+$'))
  finish(id, 'failed')
end

-- Queues the work again, unless `tally` has reached `most` since it last advanced.
local function retry(id, tally, most, cause, problem)
  if redis.call('HINCRBY', key('item', id), tally, 1) >= most then
    fail(id, problem)
  else
    count(1, 'retries', cause)
    enqueue(id, get(id, 'queue'))
  end
end
