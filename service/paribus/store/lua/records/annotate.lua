-- Sets fields of a record, unless it has gone or changed. Those in `first` keep a value they have.
if get(args.id, 'record') == args.record then
  for field, value in pairs(args.fields or {}) do
    set(args.id, field, value)
  end
  for field, value in pairs(args.first or {}) do
    redis.call('HSETNX', key('item', args.id), field, value)
  end
  weigh(args.id)
end
