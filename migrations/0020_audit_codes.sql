-- The audit log now stores codes with facts. Sentences stay as they were written, except the two kinds that code must recognize.
UPDATE audit SET action = json_object('code', 'retention_applied', 'firstDayKept', substr(action, -10))
  WHERE kind = 'change' AND actor = 'Refundgate' AND instr(action, 'Erased the customer details of payments made before ') = 1;--> statement-breakpoint
UPDATE audit SET action = json_object('code', 'unnamed_limit_edited', 'edit', lower(replace(action, ' a limit', '')))
  WHERE kind = 'change' AND action IN ('Added a limit', 'Changed a limit', 'Removed a limit');--> statement-breakpoint
UPDATE ledger_head SET schema_version = 20;
