"""One module for each kind of kops command."""
