"""What to fetch next: scope, the link graph, passes and the queue."""
