"""The task scheduler, its limits, and the stepwise execution of jobs."""
