"""The only code that changes rows: one function per action, which validates and writes the audit entry."""
