-- Saves finished units (the arguments after the first, in pairs), then goes through those wanted:
-- gives the outcomes that others have saved, and claims a few that nobody is working on.
if not is_held(args.id, args.attempt) then
  return nil
end
local units, claims = key('units', args.id), key('claims', args.id)
for i = 2, #ARGV, 2 do
  if redis.call('HSETNX', units, ARGV[i], ARGV[i + 1]) == 1 then
    set(args.id, 'deaths', 0, 'lapses', 0)  -- work that advances is not what keeps killing workers
  end
end
local done = redis.call('HLEN', units)
set(args.id, 'done', done, 'total', math.max(done, args.total))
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
return {found, claimed, free}
