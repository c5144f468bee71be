ALTER TABLE `connections` ADD `cancels_subscriptions` integer DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE `connections` ADD `credit_notes` text;--> statement-breakpoint
ALTER TABLE `refunds` ADD `follow_ups` text;--> statement-breakpoint
ALTER TABLE `refunds` ADD `follow_up_due_at` integer;--> statement-breakpoint
CREATE INDEX `refunds_follow_ups_due` ON `refunds` (`follow_up_due_at`) WHERE follow_up_due_at is not null;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 23;
