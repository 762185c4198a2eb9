-- Logs each key that was added or removed since any gateway last ran this. A changed key is both.
local known = key('audit', 'keys')

local function note(action, field, details)
  local tenant, name = string.match(field, '^(%S+) (.+)$')
  audit(tenant, action, name, details)
end

for _, field in ipairs(redis.call('HKEYS', known)) do
  local details = redis.call('HGET', known, field)
  if args.keys[field] ~= details then
    redis.call('HDEL', known, field)
    note('key.removed', field, details)
  end
end
for field, details in pairs(args.keys) do
  if redis.call('HSETNX', known, field, details) == 1 then
    note('key.added', field, details)
  end
end
