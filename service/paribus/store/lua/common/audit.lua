-- The log is outside the tenant's quota, and a rule may have megabytes.
local MOST_DETAILS, SMALL_PART, MOST_MEMBERS = 32768, 2048, 40

-- Gives the size of each large text, list or mapping in its place, and keeps the small ones.
local function abridged(value)
  local size, members, count = #cjson.encode(value), {}, 0
  if size <= SMALL_PART then
    return value
  end
  for name, member in pairs(type(value) == 'table' and value or {}) do
    count = count + 1
    members[name] = count <= MOST_MEMBERS and abridged(member)
  end
  local fits = count > 0 and count <= MOST_MEMBERS and #cjson.encode(members) <= MOST_DETAILS
  return fits and members or {omitted_bytes = size}
end

-- Adds an entry to a tenant's audit log, in the same step as its change. Call it only where the
-- change is really made, so that a repeated script adds no second entry. `details` is JSON, or a
-- flat table. A gateway then numbers and hashes the entry, since Lua has no hash but SHA-1.
local function audit(tenant, action, subject, details)
  local text = type(details) == 'string' and details or cjson.encode(details or {})
  redis.call('RPUSH', key('audit', 'unsealed', tenant), cjson.encode({
    at = whole(now),
    actor = args.actor or {'paribus', 'service'},
    action = action,
    subject = subject,
    details = #text <= MOST_DETAILS and text or cjson.encode(abridged(cjson.decode(text))),
  }))
  redis.call('SADD', key('audit', 'due'), tenant)
end
