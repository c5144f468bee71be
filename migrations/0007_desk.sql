ALTER TABLE `workspaces` ADD `makers_may_vote` integer DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE `refunds` ADD `made_by` text;--> statement-breakpoint
ALTER TABLE `refunds` ADD `replaced_by` text;--> statement-breakpoint
UPDATE `ledger_head` SET `schema_version` = 7;
