---
argument_specs:
  main:
    short_description: Creates the directory through which the SSH user transfers a backup
  download:
    short_description: Downloads a backup, and verifies the copy
    options:
      transfer_source: {description: The backup on the host., required: true}
      transfer_destination: {description: "The local file, which must not exist.", required: true}
      transfer_verifies: {description: False compares only the checksum., type: bool}
