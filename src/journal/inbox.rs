//! The listener's part of the journal: messages received, joins and schedule slots.
