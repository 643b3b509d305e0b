"""The metrics that training watches too. An edit here makes models stale; one above does not."""
