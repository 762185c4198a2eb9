-- A job does not expire while it has one of these fields, and only an admin may delete it.
local reasons_to_keep = {'kept_for_request', 'kept_for_decision', 'kept_for_version'}

local function is_kept(id)
  for _, reason in ipairs(reasons_to_keep) do
    if get(id, reason) then
      return true
    end
  end
  return false
end

local function keep_job(id, reason)
  set(id, reason, 1)
  unset(id, 'expired')
  redis.call('ZREM', key('expiry'), id)
end

-- A job that has outlived its time gets that time again, so that releasing it loses nothing at once.
local function schedule_expiry(id)
  if is_kept(id) or not get(id, 'finished') then
    return
  end
  local ends = (get(id, 'released') or get(id, 'finished')) + get(id, 'ttl')
  if ends < now then
    set(id, 'released', whole(now))
    ends = now + get(id, 'ttl')
  end
  redis.call('ZADD', key('expiry'), whole(ends), id)
end

local function release_job(id, reason)
  unset(id, reason)
  schedule_expiry(id)
end

-- A version is the id of a model, or the URI of a version in MLflow, whose import comes and goes.
local function newest_report(tenant, version)
  return redis.call('ZRANGE', key('reports', tenant, version), -1, -1)[1]
end

local function keep_newest_report(tenant, version)
  local id = newest_report(tenant, version)
  if id then
    keep_job(id, 'kept_for_version')
  end
end

local function add_report(id)
  local tenant, request = get(id, 'tenant'), cjson.decode(get(id, 'record'))
  local version, named = request.model, (request.names or {}).model
  if get(version, 'temporary') then
    return
  elseif named and named.from_registry then
    version = 'models:/' .. named.name .. '/' .. whole(named.version)
    -- A gateway asks MLflow at this time whether the version still exists.
    redis.call('ZADD', key('version_reports'), whole(now + get(id, 'ttl')), tenant .. ' ' .. version)
  end
  local earlier = newest_report(tenant, version)
  set(id, 'report_of', version)
  redis.call('ZADD', key('reports', tenant, version), get(id, 'created'), id)
  if earlier and earlier ~= newest_report(tenant, version) then
    release_job(earlier, 'kept_for_version')
  end
  keep_newest_report(tenant, version)
end

local function remove_report(id)
  local tenant, version = get(id, 'tenant'), get(id, 'report_of')
  redis.call('ZREM', key('reports', tenant, version), id)
  keep_newest_report(tenant, version)
end

-- The version is gone, so its reports expire as other jobs do.
local function release_reports(tenant, version)
  local id = newest_report(tenant, version)
  redis.call('DEL', key('reports', tenant, version))
  if id then
    release_job(id, 'kept_for_version')
    audit(tenant, 'job.released', id, {deleted = version})
  end
end
