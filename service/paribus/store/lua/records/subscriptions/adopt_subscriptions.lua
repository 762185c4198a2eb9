-- Those of the first release were never polled. They count versions from now, as webhooks told of the rest.
for _, id in ipairs(redis.call('SMEMBERS', key('watchers', args.watches))) do
  redis.call('SADD', key('watched'), args.watches)
  redis.call('HSETNX', key('item', id), 'since', whole(now))
end
