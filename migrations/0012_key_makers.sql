ALTER TABLE `credentials` ADD `created_by` text;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 12;
