-- The second argument is a job's result, a model's description, or a problem.
local id = args.id
if not is_held(id, args.attempt) then
  return 0
end
if args.status == 'failed' then
  fail(id, ARGV[2])
  return 1
end
if get(id, 'kind') == 'model' then
  set(id, 'info', ARGV[2], 'execution', args.engine)  -- a model's engine is how it runs
else
  redis.call('SET', key('result', id), ARGV[2])  -- compressed, or empty if it is among its files
  redis.call('SET', key('format'), args.format)
  set(id, 'total', get(id, 'done') or 0)
  charge(id, args.size)
  local took, bucket = math.max(now - get(id, 'started'), 0), 0
  while args.buckets[bucket + 1] and took > args.buckets[bucket + 1] do
    bucket = bucket + 1
  end
  local engine = string.gsub(args.engine, ' ', '')  -- spaces separate a count's labels
  count(1, 'bucket', get(id, 'method'), engine, bucket)
  count(took, 'milliseconds', get(id, 'method'), engine)
end
finish(id, 'succeeded')
return 1
