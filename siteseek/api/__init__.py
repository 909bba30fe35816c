"""What `import siteseek` offers: `searching` a database, and the `jobs` that fill one."""
