---
# Laid over control-repo, this has Ruby read the same data.
version: 5

defaults:
  datadir: data
  lookup_key: profile::yaml_key

hierarchy:
  - name: Node
    path: "nodes/%{trusted.certname}.yaml"

  - name: Role
    paths:
      - "roles/%{::role}/%{::datacenter}.yaml"
      - "roles/%{::role}.yaml"

  - name: Datacenter
    path: "datacenters/%{::datacenter}.yaml"

  - name: Operating system
    paths:
      - "os/%{facts.os.name}-%{facts.os.release.major}.yaml"
      - "os/%{facts.os.family}.yaml"

  - name: Common
    paths:
      - common.yaml
      - accounts.yaml
