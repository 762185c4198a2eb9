# Nothing in or out, but for what the policies below allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paribus-deny
spec:
  podSelector:
    matchLabels: {app: paribus}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paribus-redis
spec:
  podSelector:
    matchLabels: {app: paribus, part: redis}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: paribus}}}]
      ports: [{port: 6379}]
---
# Label the namespaces of your ingress controller, clients, MLflow and Prometheus with
# paribus-client=true.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paribus-gateway
spec:
  podSelector:
    matchLabels: {app: paribus, part: gateway}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {paribus-client: "true"}}}]
      ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paribus-stores
spec:
  podSelector:
    matchLabels: {app: paribus}
    matchExpressions: [{key: part, operator: NotIn, values: [redis]}]
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {app: paribus, part: redis}}}]
      ports: [{port: 6379}]
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # The bucket. This range is a placeholder that reaches nothing: put your storage's here.
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 443}]
---
# Gateways alone call MLflow, its artifact store, callbacks' receivers and datasets' buckets.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paribus-integrations
spec:
  podSelector:
    matchLabels: {app: paribus, part: gateway}
  policyTypes: [Egress]
  egress:
    # For those in the cluster, label their namespaces with paribus-target=true.
    - to: [{namespaceSelector: {matchLabels: {paribus-target: "true"}}}]
    # For those outside. This range is a placeholder too.
    - to: [{ipBlock: {cidr: 198.51.100.0/24}}]
      ports: [{port: 443}]
