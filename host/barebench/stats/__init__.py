"""From repeats to estimates. docs/statistics.md explains the methods; nothing here draws."""
