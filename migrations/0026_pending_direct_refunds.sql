CREATE INDEX `outside_refunds_pending` ON `outside_refunds` (`workspace_id`,`created_at`,`payment_id`,`key`) WHERE state = 'pending';--> statement-breakpoint
UPDATE ledger_head SET schema_version = 26;
