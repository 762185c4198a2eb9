# The only workers with a way out. They ask model servers, and load no model.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: paribus-endpoint-worker
spec:
  replicas: 1
  selector:
    matchLabels: {app: paribus, part: endpoint-worker}
  template:
    metadata:
      labels: {app: paribus, part: endpoint-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would be PARIBUS_* variables
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: endpoint-worker
          image: paribus
          args: [worker, --workers, "1", --threads, "1", --serves, endpoints]
          envFrom: [{configMapRef: {name: paribus}}]
          env:
            - name: PARIBUS_REDIS_URL
              valueFrom: {secretKeyRef: {name: paribus, key: redis-url}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: paribus, key: reader-key-id}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: paribus, key: reader-secret}}
            - name: PARIBUS_ENDPOINT_CREDENTIALS
              valueFrom: {secretKeyRef: {name: paribus, key: endpoint-credentials, optional: true}}
          # A worker touches this file each second, also while it waits for Redis.
          startupProbe:
            exec: {command: [sh, -c, find /data/worker-alive -mmin -1 | grep -q .]}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: {command: [sh, -c, find /data/worker-alive -mmin -5 | grep -q .]}
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "1", memory: 4Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: 16Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 8Gi}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paribus-model-servers
spec:
  podSelector:
    matchLabels: {app: paribus, part: endpoint-worker}
  policyTypes: [Egress]
  egress:
    # For those in the cluster, label their namespaces with paribus-model-server=true.
    - to: [{namespaceSelector: {matchLabels: {paribus-model-server: "true"}}}]
    # For those outside. This range is a placeholder that reaches nothing.
    - to: [{ipBlock: {cidr: 203.0.113.0/24}}]
      ports: [{port: 443}]
