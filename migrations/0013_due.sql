DROP INDEX `refunds_due`;--> statement-breakpoint
CREATE INDEX `refunds_due` ON `refunds` (`due_at`) WHERE due_at is not null and (status <> 'awaiting_approval' or due_at <> expires_at);--> statement-breakpoint
UPDATE ledger_head SET schema_version = 13;
