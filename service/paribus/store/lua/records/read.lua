local found = {}
for place, id in ipairs(args.ids) do
  found[place] = describe(id)
end
return found
