"""One run of one stage: what it reads, which code it runs, and what it leaves."""
