CREATE TABLE `ledger_head` (
	`only` integer PRIMARY KEY NOT NULL,
	`number` integer NOT NULL,
	`id` text NOT NULL,
	`schema_version` integer NOT NULL,
	`closed` text
);
--> statement-breakpoint
ALTER TABLE `workspaces` ADD `sent_back_at` integer;--> statement-breakpoint
DELETE FROM `jobs` WHERE `kind` = 'reconcile';--> statement-breakpoint
INSERT INTO `ledger_head` (`only`, `number`, `id`, `schema_version`) VALUES (1, 0, lower(hex(randomblob(16))), 3);
