---
argument_specs:
  main:
    short_description: Joins the hosts of the play, with a token that is deleted afterwards
