"""The networks that write: each is a `Policy`."""
