"""Other libraries, doing the work that the suites give Lockstep."""
