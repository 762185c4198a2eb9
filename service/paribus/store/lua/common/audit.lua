-- Adds an entry to a tenant's audit log, in the same step as its change. Call it only where the
-- change is really made, so that a repeated script adds no second entry. `details` is JSON, or a
-- flat table. A gateway then numbers and hashes the entry, since Lua has no hash but SHA-1.
local function audit(tenant, action, subject, details)
  redis.call('RPUSH', key('audit', 'unsealed', tenant), cjson.encode({
    at = whole(now),
    actor = args.actor or {'paribus', 'service'},
    action = action,
    subject = subject,
    details = type(details) == 'string' and details or cjson.encode(details or {}),
  }))
  redis.call('SADD', key('audit', 'due'), tenant)
end
