"""IAM, for the callers that a test has restricted to some policies."""
