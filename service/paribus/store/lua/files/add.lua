-- Gives a job a file, in place of any of that name. A worker names its attempt; a gateway adds
-- only to a job that has succeeded.
local id, entry = args.id, cjson.encode({blob = args.blob, bytes = whole(args.bytes)})
local earlier = redis.call('HGET', key('files', id), args.name)
if earlier and cjson.decode(earlier).blob == args.blob then
  return 1
end
if not redis.call('ZSCORE', key('holders', args.blob), id) then
  return redis.error_reply('REFUSED too_late')
end
local is_wanted = get(id, 'status') == 'succeeded'
if args.attempt then
  is_wanted = is_held(id, args.attempt)
end
if not is_wanted then
  release_blob(args.blob, id)
  return 0
end
if earlier then
  drop_file(id, args.name)
end
redis.call('HSET', key('files', id), args.name, entry)
redis.call('ZADD', key('holders', args.blob), '+inf', id)
charge(id, args.bytes)
weigh(id)
return 1
