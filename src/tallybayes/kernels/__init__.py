"""The inner loops, and the threads that run them. Nothing here knows about models."""
