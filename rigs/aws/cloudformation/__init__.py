"""CloudFormation, as far as eksctl uses it. Stacks are made through the rig's own APIs."""
