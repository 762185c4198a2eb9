-- Releases the reports of a version that MLflow no longer has, or says when to ask about it again.
local entry = args.tenant .. ' ' .. args.version
if args.is_deleted then
  release_reports(args.tenant, args.version)
end
if newest_report(args.tenant, args.version) then
  redis.call('ZADD', key('version_reports'), whole(now + args.delay), entry)
else
  redis.call('ZREM', key('version_reports'), entry)
end
