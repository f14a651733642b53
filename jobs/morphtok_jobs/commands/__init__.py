"""The subcommands. Each imports its heavy dependencies only when it runs."""
