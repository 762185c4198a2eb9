-- Takes one step of a walk over the entries from number `start` to `stop`, in either direction.
-- Returns the first and last number of the step, and its lines or else the segment that has them.
-- It passes over segments that hold nothing of what is searched for.
local segments, size, step = key('audit', 'segments', args.tenant), args.size, args.step
local archived = redis.call('LLEN', segments) * size
local nearest = step > 0 and math.min or math.max
local SEGMENTS_AT_ONCE = 200

local function may_hold(segment)
  local earliest, latest = string.match(segment, '^%S+ (%d+) (%d+)')
  if tonumber(latest) < (args.since or 0) or tonumber(earliest) > (args.before or math.huge) then
    return false
  end
  for _, mark in ipairs(args.marks) do
    if not string.find(segment, mark, 1, true) then
      return false
    end
  end
  return true
end

local start = args.start
if start > archived then
  local stop = math.max(nearest(start + step * (args.most - 1), args.stop), archived + 1)
  local low, high = math.min(start, stop) - archived - 1, math.max(start, stop) - archived - 1
  return {start, stop, redis.call('LRANGE', key('audit', 'sealed', args.tenant), low, high), false}
end
for tried = 1, SEGMENTS_AT_ONCE do
  local place = math.floor((start - 1) / size)
  local stop = nearest(place * size + (step > 0 and size or 1), args.stop)
  local segment = redis.call('LINDEX', segments, place)
  if may_hold(segment) then
    return {start, stop, {}, segment}
  elseif stop == args.stop or stop + step > archived or tried == SEGMENTS_AT_ONCE then
    return {start, stop, {}, false}
  end
  start = stop + step
end
