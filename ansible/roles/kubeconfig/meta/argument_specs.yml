---
argument_specs:
  main:
    short_description: Saves the admin's kubeconfig in the output directory
  user:
    short_description: Issues a certificate for one person, and saves a kubeconfig with it
    options:
      kubeconfig_user:
        description: The person.
        type: dict
        required: true
        options:
          name: {description: The user's name., required: true}
          groups: {description: The user's groups., type: list, elements: str, required: true}
          seconds: {description: How long the certificate is valid., type: int, required: true}
          path: {description: The file to write., required: true}
