if not is_held(args.id, args.attempt) then
  return 0
end
redis.call('DEL', key('claims', args.id))
enqueue(args.id, args.queue)
return 1
