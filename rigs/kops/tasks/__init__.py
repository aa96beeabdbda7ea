"""What `update cluster` wants in the account, and how it compares that with what is there."""
