-- Sets or clears one of a model's two rules, and returns the model, or nil if it is gone.
if not get(args.id, 'id') then
  return nil
end
local old = get(args.id, args.field) or nil
if old == args.rule then
  return describe(args.id)
end
local growth = #(args.rule or '') - #(old or '')
if growth > 0 and not has_room(growth) then
  return redis.error_reply('REFUSED quota_exceeded')
end
if args.rule then
  set(args.id, args.field, args.rule)
else
  unset(args.id, args.field)
end
charge(args.id, growth)
weigh(args.id)
local change = '{"' .. args.field .. '":{"old":' .. (old or 'null')
  .. ',"new":' .. (args.rule or 'null') .. '}}'
audit(args.tenant, 'model.decision_changed', args.id, change)
return describe(args.id)
