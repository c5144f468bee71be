ALTER TABLE `jobs` ADD `left_out` text;--> statement-breakpoint
ALTER TABLE `jobs` ADD `tries` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `jobs` ADD `page_size` integer;--> statement-breakpoint
ALTER TABLE `payments` ADD `checked_at` integer;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 18;
