---
version: 5
hierarchy:
  - name: Each family of systems
    path: "%{facts.os.family}.yaml"
  - name: Every system
    path: common.yaml
