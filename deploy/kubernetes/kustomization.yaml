# Name your image here, your bucket in settings.yaml and its addresses in network.yaml. Make the
# secret that docs/operations.md shows, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
images:
  - {name: paribus, newName: registry.example.com/paribus, newTag: 0.2.0}
resources:
  - settings.yaml
  - redis.yaml
  - gateway.yaml
  - workers.yaml
  - endpoints.yaml
  - scaling.yaml
  - network.yaml
