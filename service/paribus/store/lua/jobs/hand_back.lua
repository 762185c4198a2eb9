if not is_held(args.id, args.attempt) then
  return 0
end
count(1, 'retries', 'handed_back')
end_turn(args.id)
enqueue(args.id, args.queue)
return 1
