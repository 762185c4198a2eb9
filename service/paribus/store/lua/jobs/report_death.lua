-- The second argument is the problem. A helper's death only frees the units that were claimed.
account(nil)
if is_held(args.id, args.attempt) then
  if args.is_owner then
    retry(args.id, 'deaths', args.most, args.cause, ARGV[2])
  else
    redis.call('DEL', key('claims', args.id))
  end
end
