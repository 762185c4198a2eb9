for _, unit in ipairs(args.units) do
  redis.call('HDEL', key('claims', args.id), unit)
end
