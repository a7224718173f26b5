format: 1
summary: The kernel lets nobody join the user namespace that they are in, so this is an error.
before:
  - process: subject
  - {setns: subject, namespace: user, of: stage}
record: -p subject
