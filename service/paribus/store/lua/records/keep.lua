-- Keeps a job at its owner's request, or withdraws that request.
local id = args.id
if not get(id, 'id') or (get(id, 'kept_for_request') ~= false) == args.keep then
  return
end
if args.keep then
  keep_job(id, 'kept_for_request')
else
  release_job(id, 'kept_for_request')
end
audit(get(id, 'tenant'), args.keep and 'job.kept' or 'job.released', id)
