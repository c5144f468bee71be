ALTER TABLE `payments` ADD `purchase` text;--> statement-breakpoint
ALTER TABLE `payments` ADD `purchase_checked_at` integer;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 22;
