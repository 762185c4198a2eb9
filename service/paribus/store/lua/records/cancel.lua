if is_unfinished(args.id) then
  finish(args.id, 'cancelled')
  audit(get(args.id, 'tenant'), 'job.cancelled', args.id)
end
