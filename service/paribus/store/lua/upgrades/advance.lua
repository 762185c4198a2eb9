-- Starts an upgrade, or applies one batch of it. Returns its progress, or nil if none is under way.
if format < args.format then
  -- From here on, processes of earlier releases refuse to change anything.
  redis.call('SET', key('format'), args.format)
  redis.call('SETNX', key('upgrade'), cjson.encode({format = format + 1}))
elseif args.before == redis.call('GET', key('upgrade')) then
  -- Of several processes that prepared this batch, only the first gets here.
  for _, command in ipairs(args.commands) do
    redis.call(unpack(command))
  end
  if args.after then
    redis.call('SET', key('upgrade'), args.after)
  else
    redis.call('DEL', key('upgrade'))
  end
end
return redis.call('GET', key('upgrade'))
