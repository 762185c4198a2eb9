-- Deletes a record, or else returns the unfinished jobs or the subscriptions that need it.
local id = args.id

-- A name alone stands for another of its versions, if one is left.
local function is_named_by(reference)
  if type(reference) ~= 'string' then
    return false
  end
  local own, name, version = get(id, 'name'), string.match(reference, '^([^:]*):?(.*)$')
  if name ~= own then
    return reference == id
  elseif version == '' then
    return redis.call('ZCARD', key('name', get(id, 'tenant'), 'dataset', own)) == 1
  end
  return tonumber(version) == tonumber(get(id, 'version'))
end

-- Deleting a model would also remove the rule that an admin has stated for it.
if (is_kept(id) or get(id, 'decision')) and args.actor[3] ~= 'admin' then
  return redis.error_reply('REFUSED forbidden')
end
local users = redis.call('SRANDMEMBER', key('users', id), 5)
if #users == 0 and get(id, 'kind') == 'dataset' then
  for _, other in ipairs(redis.call('ZRANGE', key('list', get(id, 'tenant'), 'subscription'), 0, -1)) do
    local rule = cjson.decode(get(other, 'record'))
    if is_named_by(rule.dataset) or is_named_by(rule.reference) then
      table.insert(users, other)
    end
  end
end
if #users == 0 and get(id, 'id') then
  remove(id, 'deleted')
end
return users
