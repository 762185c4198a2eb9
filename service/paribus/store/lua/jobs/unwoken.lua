-- Returns the live pools that have something to do, and no message that says so.
local found = {}
for name in pairs(live_pools()) do
  if next(wants(name)) and redis.call('LLEN', args.prefix .. name) == 0 then
    table.insert(found, name)
  end
end
return found
