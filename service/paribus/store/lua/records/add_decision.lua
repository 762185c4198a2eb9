-- Returns the new decision, or the earlier one on the same case, or nil if a job is gone.
-- `cases` holds the decisions on one subject since its facts last changed, by what was asked.
local id, cases = args.id, key('cases', args.tenant, args.subject)
local known = redis.call('HMGET', cases, 'facts', args.asked)
local is_unchanged = known[1] == args.facts
if is_unchanged and known[2] then
  return describe(known[2])
end
for _, job in ipairs(args.jobs) do
  if not get(job, 'id') then
    return nil
  end
end
if not has_room(#args.record) then
  return redis.error_reply('REFUSED quota_exceeded')
end

create(id, 'decision', args.record)
charge(id, #args.record)
audit(args.tenant, 'gate.decided', id, args.details)
if not is_unchanged then
  redis.call('DEL', cases)
end
redis.call('HSET', cases, 'facts', args.facts, args.asked, id)
if args.file then
  redis.call('HSET', key('decided', args.tenant), args.file, cjson.encode({id = id, status = args.status}))
end
for _, job in ipairs(args.jobs) do
  keep_job(job, 'kept_for_decision')
  for _, used in ipairs(cjson.decode(get(job, 'uses'))) do
    if get(used, 'id') then
      stop_expiry(used, 'keep', 'temporary', 'jobs')
      set(used, 'kept_for_decision', 1)
    end
  end
end
-- Without its trigger, the gate would take the kept jobs for missing and run them again.
for _, trigger in ipairs(args.triggers) do
  stop_expiry(trigger)
end
if args.write_back then
  set(id, 'write_back', 'pending')
  redis.call('ZADD', key('outbox', 'write_back'), whole(now), id)
end
return describe(id)
