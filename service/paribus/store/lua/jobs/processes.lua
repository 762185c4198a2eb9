local found = 0
for name, processes in pairs(live_pools()) do
  found = found + (serves(name, args.lane) and processes or 0)
end
return found
