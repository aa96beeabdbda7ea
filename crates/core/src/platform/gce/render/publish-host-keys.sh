#!/bin/bash
# Runs at every boot, and publishes the SSH host keys as guest attributes, where terrakeel reads
# them. Google's guest agent does the same, but only at the first boot, where it can fail.

url=http://metadata.google.internal/computeMetadata/v1/instance/guest-attributes/hostkeys

publish() {
  local keys type key
  # sshd is asked, because the files may hold keys that are about to be replaced.
  keys=$(ssh-keyscan -t ed25519,ecdsa,rsa 127.0.0.1 | grep -v '^#') || return 1
  while read -r _ type key; do
    curl --fail --silent --show-error --noproxy '*' --max-time 10 --request PUT \
      --header 'Metadata-Flavor: Google' --data "$key" "$url/$type" || return 1
  done <<<"$keys"
}

for _ in {1..60}; do
  publish && exit 0
  sleep 5
done
echo "The SSH host keys could not be published." >&2
exit 1
