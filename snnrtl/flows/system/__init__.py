"""What every flow stands on: files, processes, the cache and the tools."""
