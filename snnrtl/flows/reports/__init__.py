"""What people read: tables, pages and diagrams."""
