-- Sets work aside, for longer the longer it has been stalled. The second argument is the problem
-- with which it fails once that has lasted for the whole time limit.
local SHORTEST, LONGEST = 1000, 30000
local id = args.id
if not is_held(id, args.attempt) then
  return 0
end
redis.call('HSETNX', key('item', id), 'stalled', whole(now))
local stalled = now - get(id, 'stalled')
if stalled >= args.max_time then
  fail(id, ARGV[2])
  return 1
end
local delay = math.max(math.min(stalled / 4, LONGEST), SHORTEST, args.delay)
local resumes = whole(now + math.min(delay, args.max_time - stalled))
count(1, 'retries', 'postponed')
end_turn(id)
withdraw(id)
set(id, 'status', 'queued', 'postponed', args.reason, 'resumes', resumes)
unset(id, 'pace', 'ends')
redis.call('ZADD', key('postponed'), resumes, id)
return 1
