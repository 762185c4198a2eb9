apiVersion: apps/v1
kind: Deployment
metadata:
  name: paribus-worker
spec:
  selector:
    matchLabels: {app: paribus, part: worker}
  template:
    metadata:
      labels: {app: paribus, part: worker}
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
        - name: worker
          image: paribus
          args: [worker, --workers, "2", --threads, "1", --serves, "files,sandboxes"]
          envFrom: [{configMapRef: {name: paribus}}]
          env:
            - name: PARIBUS_REDIS_URL
              valueFrom: {secretKeyRef: {name: paribus, key: redis-url}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: paribus, key: reader-key-id}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: paribus, key: reader-secret}}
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
            requests: {cpu: "2", memory: 7Gi}
            limits: {cpu: "2", memory: 7Gi}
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
# Keeps inspections and short jobs from waiting behind long ones.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: paribus-quick-worker
spec:
  replicas: 1
  selector:
    matchLabels: {app: paribus, part: quick-worker}
  template:
    metadata:
      labels: {app: paribus, part: quick-worker}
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
        - name: quick-worker
          image: paribus
          args: [worker, --workers, "1", --threads, "1", --quick-only, --serves, "files,sandboxes"]
          envFrom: [{configMapRef: {name: paribus}}]
          env:
            - name: PARIBUS_REDIS_URL
              valueFrom: {secretKeyRef: {name: paribus, key: redis-url}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: paribus, key: reader-key-id}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: paribus, key: reader-secret}}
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
