# Lets workers open pickles. Name the tenants below, then: kubectl apply -k deploy/sandboxes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../kubernetes
patches:
  - target: {kind: ConfigMap, name: paribus}
    patch: |
      - {op: add, path: /data/PARIBUS_PICKLE_TENANTS, value: team}
      - {op: add, path: /data/PARIBUS_RUNTIME_CACHE_BYTES, value: "8000000000"}
  # The default profiles forbid the user namespaces and the /proc that bubblewrap makes.
  - target: {kind: Deployment, name: "paribus-(quick-)?worker"}
    patch: |
      - {op: add, path: /spec/template/spec/hostUsers, value: false}
      - {op: add, path: /spec/template/spec/securityContext/seccompProfile, value: {type: Unconfined}}
      - {op: add, path: /spec/template/spec/securityContext/appArmorProfile, value: {type: Unconfined}}
      - {op: add, path: /spec/template/spec/containers/0/securityContext/procMount, value: Unmasked}
