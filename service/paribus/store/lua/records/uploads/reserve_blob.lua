-- Names the blob for this content, and holds it for a while before its record exists.
-- A collected blob's name is never given again, so deleting it cannot race with a new upload.
if not has_room(args.bytes) then
  return redis.error_reply('REFUSED quota_exceeded')
end
redis.call('HSETNX', key('blobs'), args.address, args.address .. '-' .. args.id)
local blob = redis.call('HGET', key('blobs'), args.address)
redis.call('ZADD', key('holders', blob), whole(now + args.hold), args.id)
redis.call('ZADD', key('blob_checks'), 'LT', whole(now + args.hold), blob)
return blob
