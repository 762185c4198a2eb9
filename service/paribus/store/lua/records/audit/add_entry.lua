-- Logs what changes no record, such as a refusal or a reading of rows.
audit(args.tenant, args.action, args.subject, args.details)
