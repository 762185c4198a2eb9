-- The second argument is a job's result, a model's description, or a problem.
if not is_held(args.id, args.attempt) then
  return 0
end
if args.status == 'failed' then
  set(args.id, 'error', ARGV[2])
elseif get(args.id, 'kind') == 'model' then
  set(args.id, 'info', ARGV[2])
else
  redis.call('SET', key('result', args.id), ARGV[2])
  set(args.id, 'total', get(args.id, 'done') or 0)
end
finish(args.id, args.status)
return 1
