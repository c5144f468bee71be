CREATE TABLE `erasure_marks` (
	`connection_id` text NOT NULL,
	`hash` text NOT NULL,
	`erased_at` integer NOT NULL,
	PRIMARY KEY(`connection_id`, `hash`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `erasures_due` (
	`payment_id` text PRIMARY KEY NOT NULL,
	`due_at` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `erasures_due_by_time` ON `erasures_due` (`due_at`);--> statement-breakpoint
CREATE INDEX `notices_by_refund` ON `notices` (snapshot ->> 'id');--> statement-breakpoint
CREATE INDEX `payments_not_erased` ON `payments` (`workspace_id`,`paid_at`) WHERE erased_at is null;--> statement-breakpoint
CREATE INDEX `audit_refusals_by_payment` ON `audit` (`workspace_id`,"after" ->> 'paymentId') WHERE kind = 'refusal' and "after" ->> 'paymentId' is not null;--> statement-breakpoint
UPDATE `ledger_head` SET `schema_version` = 6;
