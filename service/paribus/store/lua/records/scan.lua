-- Goes through part of a list, newest first. Returns where it stopped, or '' at the end, and the place
-- and fields of each record that may match. Only those need to travel and be parsed.
-- Redis does nothing else meanwhile, so one call looks at only so many records and bytes.
local MOST_LOOKED_AT, MOST_BYTES = 1000, 2^20

local function has_any(text, pieces)
  for _, piece in ipairs(pieces) do
    if string.find(text, piece, 1, true) then
      return true
    end
  end
  return false
end

local function may_match(id)
  for field, value in pairs(args.equal) do
    if get(id, field) ~= value then
      return false
    end
  end
  if args.since or args.before then
    local created = tonumber(get(id, 'created'))
    if created < (args.since or created) or created >= (args.before or math.huge) then
      return false
    end
  end
  local record = #args.texts > 0 and get(id, 'record')
  for _, pieces in ipairs(args.texts) do
    if not has_any(record, pieces) then
      return false
    end
  end
  return true
end

local list, below = key('list', args.tenant, args.kind), args.cursor and '(' .. args.cursor or '+inf'
local ids = redis.call('ZRANGE', list, below, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, MOST_LOOKED_AT)
local found, bytes = {}, 0
for looked_at, id in ipairs(ids) do
  if may_match(id) then
    table.insert(found, {redis.call('ZSCORE', list, id), describe(id)})
  end
  for _, field in ipairs({'record', 'info', 'decision', 'registry_rule', 'error'}) do
    bytes = bytes + redis.call('HSTRLEN', key('item', id), field)
  end
  if #found == args.most or looked_at == MOST_LOOKED_AT or bytes >= MOST_BYTES then
    return {redis.call('ZSCORE', list, id), found}
  end
end
return {'', found}
