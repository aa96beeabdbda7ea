"""What happens after kops has done its part: machines boot, and an API server answers."""
