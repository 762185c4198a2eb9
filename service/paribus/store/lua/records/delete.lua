-- Gives the unfinished jobs that forbid it.
local users = redis.call('SRANDMEMBER', key('users', args.id), 5)
if #users == 0 and get(args.id, 'id') then
  remove(args.id)
end
return users
