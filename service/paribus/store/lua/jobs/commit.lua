-- Ends the work. The second argument is a job's result, a model's description, or a problem.
local id = args.id
if not is_held(id, args.attempt) then
  return 0
end
if args.status == 'failed' then
  fail(id, ARGV[2])
  return 1
end
if get(id, 'kind') == 'model' then
  set(id, 'info', ARGV[2], 'execution', args.engine)
else
  -- The result is compressed, or empty if one of the job's files holds it.
  redis.call('SET', key('result', id), ARGV[2])
  set(id, 'total', get(id, 'done') or 0)
  charge(id, args.size)
  local took, bucket = math.max(now - get(id, 'started'), 0), 0
  while args.buckets[bucket + 1] and took > args.buckets[bucket + 1] do
    bucket = bucket + 1
  end
  local engine = string.gsub(args.engine, ' ', '')  -- Spaces separate a count's labels.
  count(1, 'bucket', get(id, 'method'), engine, bucket)
  count(took, 'milliseconds', get(id, 'method'), engine)
end
finish(id, 'succeeded')
return 1
