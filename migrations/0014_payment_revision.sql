ALTER TABLE `payments` ADD `revision` integer;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 14;
