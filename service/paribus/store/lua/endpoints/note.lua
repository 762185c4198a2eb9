-- Keeps the second argument with a running job, unless a note has that name, and returns the note.
if not is_held(args.id, args.attempt) then
  return ARGV[2]  -- The process is about to be stopped.
end
local notes = key('notes', args.id)
redis.call('HSETNX', notes, args.name, ARGV[2])
return redis.call('HGET', notes, args.name)
